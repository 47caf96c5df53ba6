"""Scenarios, region splits and batches."""
