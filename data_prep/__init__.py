"""Image files in, pack out. Owns the channels, the time steps and the pack format."""
