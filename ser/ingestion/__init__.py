"""From corpora on disk to the manifest and the table of decoded audio."""
