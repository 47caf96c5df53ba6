_target_: hydra_plugins.flarebench_launcher.GridSweeper
params: null
