"""Building the model that ships, and measuring it."""
