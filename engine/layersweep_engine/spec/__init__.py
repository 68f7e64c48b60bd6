"""Every option's type, range, default and help. Importing it loads neither NumPy nor Numba."""

from layersweep_engine.spec.reading import FileOptions, ReadingOptions, Task
from layersweep_engine.spec.sweep import Spec, parse_spec
from layersweep_engine.spec.training import Settings

__all__ = ["FileOptions", "ReadingOptions", "Settings", "Spec", "Task", "parse_spec"]
