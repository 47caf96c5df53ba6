# What hydra/sweeper=optuna gives.
defaults:
  - optuna

direction: maximize  # the validation Gini
sampler:
  seed: 0  # the same command proposes the same trials, and so resumes
