"""Opens a file or a frame as a raw table, starting at `sources`. `writing` saves CSV."""
