"""Folds, metrics, intervals, comparisons and explanations."""
