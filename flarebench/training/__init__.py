"""What a run adds to the module: its Trainer, its callbacks, its device and W&B."""
