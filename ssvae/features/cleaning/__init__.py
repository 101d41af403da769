"""Cleaning texts before a model reads them: see docs/cleaning.md."""
