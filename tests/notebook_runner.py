"""Runs a notebook's cells in this process. A kernel would spend its time importing TensorFlow."""

import json
import os
from pathlib import Path

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def run_notebook(name: str, folder: Path, **parameters) -> None:
    cells = json.loads((NOTEBOOKS / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    names, previous = {}, Path.cwd()
    os.environ["MPLBACKEND"] = "agg"
    os.chdir(folder)
    try:
        for cell in cells:
            if cell["cell_type"] == "code":
                exec(compile("".join(cell["source"]), f"{name}, {cell['id']}", "exec"), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                assert parameters.keys() <= names.keys()
                names |= parameters
    finally:
        os.chdir(previous)
