"""The sizes past which a sweep is refused before any memory is spent."""

MAX_LAYERS = 100
MAX_LAYER_SIZE = 16_384
MAX_PARAMETERS = 50_000_000
MAX_TRIALS = 100_000
MAX_FITS = 1_000_000
MAX_EPOCHS = 1_000_000
MAX_CLASSES = 1_000
MAX_LEVELS = 100_000
"""Of all categories together. Beyond it the rarest levels are merged, and the sweep goes on."""
