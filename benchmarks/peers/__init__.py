"""The same work, done as well as we know how in other libraries."""
