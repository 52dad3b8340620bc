"""Timings beside their references. docs/speed.md and docs/scale.md give the results."""
