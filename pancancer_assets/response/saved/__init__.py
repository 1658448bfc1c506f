"""The final response model, and its use on new patients."""
