# @package _global_
# Our best model for a region of unknown class. Its five folds form one ensemble.
defaults:
  - override /model: physical

channel: 94+131+304+1700+magnetogram
scenario: joint

hydra:
  sweeper:
    params:
      fold: range(0,5)
