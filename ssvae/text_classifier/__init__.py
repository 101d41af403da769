"""The Python interface. TensorFlow loads only once the input has been checked."""

from ssvae.text_classifier.discovering import discover
from ssvae.text_classifier.estimator import TextClassifier
from ssvae.text_classifier.merging import merge_labels

__all__ = ["TextClassifier", "discover", "merge_labels"]
