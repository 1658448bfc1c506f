"""The domain-adversarial network, its training and its controls."""
