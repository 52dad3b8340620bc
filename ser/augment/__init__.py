"""Changed versions of a clip: degraded copies to train on, and conditions to test under."""
