"""Held-out scores of response."""
