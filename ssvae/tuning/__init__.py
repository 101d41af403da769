"""Searching for settings with Keras Tuner, for `ssvae tune` and the pipeline's Tuner."""
