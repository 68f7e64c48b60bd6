"""One module for each section of the help. Each command is written once, for any backend."""
