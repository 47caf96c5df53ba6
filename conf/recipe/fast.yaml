# @package _global_
epochs: 12
recipe:
  name: fast
  optimizer: adamw
  schedule: one_cycle
  lr: 3.0e-4
  weight_decay: 0.05
  batch_size: 16
  image_size: 128
  keep: last
  flips: true
