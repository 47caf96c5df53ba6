defaults:
  - submitit_slurm

_target_: hydra_plugins.flarebench_launcher.SlurmLauncher
name: flarebench
gres: gpu:1
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
signal_delay_s: 120
max_num_timeout: 20  # requeues at the time limit; each goes on from its last saved epoch
array_parallelism: 64
