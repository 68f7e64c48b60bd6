"""Search is a pure function, from the space and the results so far to the fits that it wants."""
