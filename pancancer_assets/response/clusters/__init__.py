"""Clusters of patients, and their survival."""
