"""The stages of the TFX pipeline, each a thin adapter over `ssvae`."""
