# @package _global_
# Our best model on images and NOAA's reports. Its five folds form one ensemble.
defaults:
  - override /model: blend

channel: 94+131+304+1700+magnetogram+noaa
scenario: joint

hydra:
  sweeper:
    params:
      fold: range(0,5)
