"""Streams texts and labels from users' files. Nothing here imports TensorFlow."""

from ssvae.data.reading.data import Data, open_data, with_polls
from ssvae.data.reading.options import ReadOptions

__all__ = ["Data", "ReadOptions", "open_data", "with_polls"]
