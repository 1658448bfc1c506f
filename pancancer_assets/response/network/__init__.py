"""The pathway-masked variational autoencoder (BDVAE)."""
