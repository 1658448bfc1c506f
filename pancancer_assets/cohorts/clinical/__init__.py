"""Clinical tables: their columns, labels and ids."""
