"""Running a fit on each fold: its inputs, its checkpoints, and resuming after a crash."""
