"""From decoded clips to feature tables."""
