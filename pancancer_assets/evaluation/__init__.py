"""How any model of either line is split, fitted, scored, validated and saved."""
