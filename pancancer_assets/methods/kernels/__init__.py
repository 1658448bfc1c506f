"""Numerical code that is tuned by hand. Each has a benchmark against the usual library."""
