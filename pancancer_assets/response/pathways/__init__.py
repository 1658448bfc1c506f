"""Pathways and their genes."""
