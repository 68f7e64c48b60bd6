"""The HTTP API: a thin layer on the local backend."""
