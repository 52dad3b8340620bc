"""Where work runs: threads, processes, a GPU or a Ray cluster. No other package knows which.

Callers use `parallel_map(function, items, work)`, and say in a `Work` what the work is.
"""
