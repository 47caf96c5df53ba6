# @package _global_
# The study's training. It gives the learning rate only as 1e-7 to 1e-6.
epochs: 50
recipe:
  name: paper
  optimizer: adam
  schedule: constant
  lr: 1.0e-6
  weight_decay: 0.01
  batch_size: 16
  image_size: 256
  keep: best_tss
