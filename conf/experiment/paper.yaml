# @package _global_
# The study's 450 runs.
defaults:
  - override /recipe: paper

protocol: test_selected
darkening: raw

hydra:
  sweeper:
    params:
      seed: range(0,5)  # outermost, so that a partial sweep covers the whole grid
      scenario: c_vs_0,m_vs_c,m_vs_0
      channel: glob(*)
      model: resnet50,googlenet,densenet121
