# @package _global_
# A small sweep on synthetic data.
data: demo
scenario: joint
epochs: 6
recipe:
  image_size: 64

hydra:
  sweeper:
    params:
      seed: 0,1
      channel: 94,magnetogram
      model: stats,resnet18
