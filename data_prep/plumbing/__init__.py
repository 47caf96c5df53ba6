"""What every command shares: errors, files, CSV tables and threads."""
