"""Simple models that the network has to beat. Each file registers its own."""
