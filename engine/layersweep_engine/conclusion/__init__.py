"""From a sweep's results to its answer. Start at `conclude`."""
