"""Heads that turn vectors into class scores, their search, and calibration."""
