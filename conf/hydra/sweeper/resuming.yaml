_target_: hydra_plugins.flarebench_launcher.ResumingSweeper
params: null
