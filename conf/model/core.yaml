# @package _global_
defaults:
  - override /recipe: small

model:
  name: core
