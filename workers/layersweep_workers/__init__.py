"""Runs sweeps and records them."""
