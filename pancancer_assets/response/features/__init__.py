"""Each fold's features, known markers and pathway masks."""
