"""Feature groups. Each is one file here that defines `Group`, a `FeatureGroup`."""
