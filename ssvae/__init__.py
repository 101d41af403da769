"""Text classifiers from a few labelled texts and many unlabelled ones."""

import os
from typing import TYPE_CHECKING, Any

from ssvae.base.errors import InputError

if TYPE_CHECKING:
    from ssvae.text_classifier import TextClassifier, discover, merge_labels

__all__ = ["InputError", "TextClassifier", "discover", "merge_labels"]

# Otherwise TensorFlow takes all of a GPU's memory when it starts.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def __getattr__(name: str) -> Any:
    # On demand, since scikit-learn takes a second to import and the commands rarely need it.
    if name in __all__:
        from ssvae import text_classifier

        return getattr(text_classifier, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
