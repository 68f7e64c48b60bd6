"""Arrays in, numbers out: networks, training, search and selection."""

from layersweep_engine import released_pickles

released_pickles.register()
