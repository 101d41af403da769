#!/usr/bin/env python3
"""A text classifier that `ssvae export` wrote. It needs only requirements.txt.

python predict.py < texts.txt       # a text a line in, JSON Lines out

from predict import predict
predict(["a text", "another"])      # a dictionary for each
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).resolve().parent


def _import_runtime() -> Any:
    """By its path and under a name of its own, so that one program can hold several exports."""
    name = f"_ssvae_runtime_{id(_FOLDER):x}"
    spec = importlib.util.spec_from_file_location(name, _FOLDER / "runtime" / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = runtime = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(runtime)
    return runtime


try:
    _runtime = _import_runtime()
    classifier = _runtime.Classifier.load(_FOLDER / "weights")
except (ImportError, OSError, ValueError) as error:
    if __name__ != "__main__":
        raise
    is_missing = getattr(error, "name", None) and isinstance(error, ModuleNotFoundError)
    advice = f"pip install -r {_FOLDER / 'requirements.txt'}" if is_missing else "export it again"
    print(f"error: cannot load the model ({error}): {advice}", file=sys.stderr)
    sys.exit(2)

predict = classifier.predict

if __name__ == "__main__":
    sys.exit(_runtime.main(classifier))
