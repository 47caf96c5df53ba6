"""A model in Lightning's sense: the LightningModule, its parts and settings, and its checkpoint."""
