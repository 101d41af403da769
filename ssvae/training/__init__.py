"""The one training routine, behind the command, the Python API and the pipeline."""

from ssvae.training.routine import start_clock, train, train_on_examples

__all__ = ["start_clock", "train", "train_on_examples"]
