"""Networks from raw frames to one score, a file each, and their preprocessing."""
