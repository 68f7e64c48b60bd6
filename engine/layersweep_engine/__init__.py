"""Arrays in, numbers out: networks, training, search and selection."""
