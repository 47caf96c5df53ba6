# @package _global_
# Few epochs on the region's core, at full resolution: magnetograms lose skill when shrunk.
epochs: 5
recipe:
  name: fast
  optimizer: adamw
  schedule: one_cycle
  lr: 3.0e-4
  weight_decay: 0.05
  batch_size: 16
  crop: 160
  image_size: 256
  keep: last
  flips: true
  frame_dropout: 0.1
