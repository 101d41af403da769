"""The typed tree of settings: a preset, then the user's choices, then sizes from the data."""
