"""How much of the cancer type can be read from each layer."""
