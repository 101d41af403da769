"""Serving a model: its SavedModel, the command that starts TF Serving, and a server of our own."""
