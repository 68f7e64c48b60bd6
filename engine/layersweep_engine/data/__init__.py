"""A typed table as arrays, what its columns mean, and how its rows fall into folds."""
