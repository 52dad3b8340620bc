"""Corpus readers. Each is one file here that ends in the same list of clips."""
