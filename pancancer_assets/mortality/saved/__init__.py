"""The final mortality model, and its use on new patients."""
