"""Somatic variant calls."""
