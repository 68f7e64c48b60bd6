"""Reads new rows as a model's own were read, and puts its outputs in the user's terms."""
