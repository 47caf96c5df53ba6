defaults:
  - schema
  - _self_
  - recipe: fast
  - model: resnet18
  - loss: null
  - optimizer: null
  - scheduler: null
  - augment: null
  - callbacks: null
  - logger: null
  - trainer: null
  - experiment: null
  - override hydra/launcher: local
  - override hydra/sweeper: grid
  - override hydra/help: flarebench
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

data: data/pack
out: multirun
channel: magnetogram
scenario: m_vs_0
seed: 0
protocol: strict
split: official
fold: 0
split_seed: 0
darkening: corrected
precision: auto

# Run folders are flarebench's own, so Hydra writes nothing.
hydra:
  output_subdir: null
  sweep:
    dir: .
    subdir: .
