"""Clusters of patients, with their survival and their genes."""
