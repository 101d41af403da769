"""Runs an exported model. It imports nothing of `ssvae`, and its own files only relatively."""

from .classifier import Classifier
from .command import main

__all__ = ["Classifier", "main"]
