"""The TFX pipeline, and its user functions for pipelines of your own.

Needs the extra `[tfx]`. TFX loads when one of the names below is first used.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ssvae_tfx.components.trainer import run_fn
    from ssvae_tfx.components.transform import preprocessing_fn
    from ssvae_tfx.components.tuner import tuner_fn
    from ssvae_tfx.pipeline.lineage import prune_artifacts
    from ssvae_tfx.pipeline.local_pipeline import create_pipeline
    from ssvae_tfx.pipeline.rollback import roll_back

__all__ = [
    "create_pipeline",
    "preprocessing_fn",
    "prune_artifacts",
    "roll_back",
    "run_fn",
    "tuner_fn",
]

_MODULES = {
    "create_pipeline": "ssvae_tfx.pipeline.local_pipeline",
    "preprocessing_fn": "ssvae_tfx.components.transform",
    "prune_artifacts": "ssvae_tfx.pipeline.lineage",
    "roll_back": "ssvae_tfx.pipeline.rollback",
    "run_fn": "ssvae_tfx.components.trainer",
    "tuner_fn": "ssvae_tfx.components.tuner",
}

# TensorFlow Transform sets this when it is imported, but TensorFlow needs it before it loads.
# It changes `tf.keras` alone: `import keras` is still Keras 3.
os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
if "tensorflow" in sys.modules:
    # Too late, so supply the module that TensorFlow Probability would then fail to find.
    sys.modules.setdefault("tensorflow.compat.v2.keras", import_module("tf_keras.api._v2.keras"))


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
