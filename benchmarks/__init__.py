"""Measurements on public data sets. Not installed with the package."""
