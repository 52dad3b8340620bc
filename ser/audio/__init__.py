"""From a file's bytes to the speech in it: decoding, speech detection and levelling."""

RATE = 16_000
"""Samples a second of all audio, once it is decoded."""
