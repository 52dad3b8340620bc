"""Labelling new audio with a bundle."""
