"""The genes behind the risk."""
