"""The one training routine, behind the command, the Python API and the pipeline."""

from ssvae.training.routine import train, train_on_examples

__all__ = ["train", "train_on_examples"]
