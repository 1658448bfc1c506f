"""What the two neural networks share: training, weights and attributions."""
