# @package _global_
# Our best model on images alone, for a region of unknown class. Its five folds form one ensemble.
defaults:
  - override /model: blend

channel: 94+131+304+1700+magnetogram
scenario: joint

hydra:
  sweeper:
    params:
      fold: range(0,5)
