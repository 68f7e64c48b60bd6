"""Every option's type, range, default and help. Importing it loads neither NumPy nor Numba."""

from layersweep_engine.spec.reading import FileOptions, ReadingOptions
from layersweep_engine.spec.sweep import Spec, parse_spec

__all__ = ["FileOptions", "ReadingOptions", "Spec", "parse_spec"]
