"""One run: its identity, its folder, and training it."""
