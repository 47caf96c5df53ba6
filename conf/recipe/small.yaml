# @package _global_
# For model=core and model=blend: the region's core at half resolution.
epochs: 15
recipe:
  name: small
  optimizer: adamw
  schedule: one_cycle
  lr: 3.0e-3
  weight_decay: 0.05
  batch_size: 16
  crop: 160
  image_size: 80
  keep: last
  flips: true
  shift: 4
  frame_dropout: 0.1
