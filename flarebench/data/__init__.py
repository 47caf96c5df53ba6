"""Scenarios, splits by region, the dataset and the LightningDataModule."""
