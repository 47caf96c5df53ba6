"""Hydra's side of `flarebench.train`: a command line in, typed jobs out."""
