"""What every package builds on: files, tables and their places, the cache, and parameters."""
