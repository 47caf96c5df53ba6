# @package _global_
# The study's questions, with one joint model in place of three, and the baseline beside them.
scenario: joint

hydra:
  sweeper:
    params:
      seed: range(0,5)
      channel: glob(*)
      model: stats,resnet50,googlenet,densenet121
