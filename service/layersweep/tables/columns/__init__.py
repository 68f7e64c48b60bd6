"""Types a raw table's columns and gives them roles, starting at `typed`."""
