"""Public files, fetched into a cache."""
