"""The user's own segments of recordings to label: a table, RTTM, TextGrid, ELAN or Audacity."""
