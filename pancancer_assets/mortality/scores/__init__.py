"""Held-out scores of survival."""
