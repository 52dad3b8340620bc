"""Questions about finished runs: `ser compare`, `ser study` and `ser robustness`."""
