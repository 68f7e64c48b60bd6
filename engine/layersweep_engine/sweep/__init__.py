"""A dataset and a spec together: checked, split, planned a round at a time, and fitted."""
