"""The classifiers of response that read the latents, and their controls."""
