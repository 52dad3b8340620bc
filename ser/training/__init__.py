"""Fitting each system on a training part, and running that over the folds."""
