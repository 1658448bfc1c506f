"""Programs of genes that rise and fall together within cancer types, and their survival."""
