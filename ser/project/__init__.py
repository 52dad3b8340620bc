"""A user's own project: checking a corpus, `ser init` and `ser update`."""
