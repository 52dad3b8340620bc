"""What the Makefile runs: setting up, checking an install, and writing generated lists."""
