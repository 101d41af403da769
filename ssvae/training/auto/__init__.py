"""Fitting the default model: a self-trained n-gram classifier and a VAE, which vote."""
