"""Statistics, survival analysis, maps and training, for either line."""
