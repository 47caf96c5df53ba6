"""Networks, their training step, metrics and checkpoints."""
