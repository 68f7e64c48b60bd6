"""Sweeps, trials and progress as text, for the commands and for Python's `print`."""
