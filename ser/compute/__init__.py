"""Where work runs: threads, processes, a GPU or a Ray cluster."""
