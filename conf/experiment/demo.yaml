# @package _global_
# A small sweep on synthetic data.
data: demo
scenario: joint
epochs: 4
recipe:
  image_size: 40

hydra:
  sweeper:
    params:
      seed: 0,1
      channel: 94,magnetogram
      model: stats,core
