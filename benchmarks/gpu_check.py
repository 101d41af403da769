"""Trains each kind of model on this GPU, serves it on the CPU, and times the GPU beside PyTorch."""

import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf

from benchmarks.commands import write_rows
from benchmarks.scaling import PIPELINE, SSVAE
from ssvae.data.examples import Example
from ssvae.features.encoder.pins import MINILM
from ssvae.serving.embedded.saved_model import SavedModel

TOPICS = {
    "cooking": "butter flour oven simmer garlic onion",
    "music": "guitar chord tempo violin melody drum",
    "space": "orbit rocket comet lunar galaxy planet",
}
NETWORK = ("--epochs=30", "--minutes=1", "--set=training.mixed_precision=true")
KINDS = {
    "auto, fine-tuned": (f"--encoder={MINILM}", "--set=auto.fine_tune=true"),
    "SSVAE-I": ("--model=ssvae", "--set=ssvae.decoder=clstm1", *NETWORK),
    "SSVAE-II": ("--model=ssvae", *NETWORK),
    "NVDM": ("--model=nvdm", *NETWORK),
}
LAYERS = (sys.executable, "-m", "benchmarks.gpu")
SERVE = (sys.executable, "-c", "import sys, benchmarks.gpu_check as it; it.serve(sys.argv[1])")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
MIN_ACCURACY = 0.9


class CheckFailed(Exception):
    pass


def call(*command: object, **environment: str) -> None:
    if status := subprocess.run(list(map(str, command)), env=os.environ | environment).returncode:
        raise CheckFailed(f"a command exited with {status}")


def made_up(count: int, seed: int) -> list[Example]:
    chance, names = random.Random(seed), list(TOPICS) * (count // len(TOPICS))
    return [Example(" ".join(chance.choices(TOPICS[name].split(), k=8)), name) for name in names]


def serve(exports: str) -> None:
    texts, labels, _ = zip(*made_up(60, 1), strict=True)
    request = {"text": np.array([text.encode() for text in texts], object)}
    answers = SavedModel(Path(exports, "1")).run("serving_default", request)["label"]
    if (accuracy := np.mean(answers.astype(str) == labels)) < MIN_ACCURACY:
        sys.exit(f"On the CPU, the export is right for {accuracy:.0%} of easy texts.")


def steps(folder: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    unlabeled = [row._replace(label=None) for row in made_up(300, 2)]
    write_rows(rows := folder / "rows.jsonl", made_up(300, 0) + unlabeled)

    def compare() -> None:
        call(*LAYERS, "save", reference := f"--reference={folder}/cpu.npz", **NO_GPU)
        call(*LAYERS, "check", reference)

    def train(out: Path, flags: tuple[str, ...]) -> None:
        call(*SSVAE, "train", rows, f"--out={out}/model", *flags)
        call(*SSVAE, "export", out / "model", f"--out={out}/serving")
        call(*SERVE, out / "serving", **NO_GPU)

    def run_pipeline() -> None:
        call(*PIPELINE, "run", rows, f"--out={folder}/run", *KINDS["SSVAE-II"])
        call(*SERVE, folder / "run" / "serving", **NO_GPU)

    def time(task: str) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise CheckFailed("it needs `pip install torch transformers`")
        call(*LAYERS, task)

    yield "the layers' results, against the CPU's", compare
    for number, (name, flags) in enumerate(KINDS.items()):
        yield name, partial(train, folder / str(number), flags)
    yield "the pipeline", run_pipeline
    yield "timing the step", partial(time, "ssvae")
    yield "timing the encoders", partial(time, "encoders")


def check(folder: Path) -> dict[str, str | None]:
    """Why each step failed, if it did. A failure stops no other step."""
    faults: dict[str, str | None] = {}
    for name, step in steps(folder):
        print(f"\n== {name}", flush=True)
        try:
            step()
            faults[name] = None
        except CheckFailed as error:
            faults[name] = str(error)
    return faults


def main() -> None:
    if not tf.config.list_physical_devices("GPU"):
        sys.exit(
            'TensorFlow sees no GPU, so nothing was checked. It needs `pip install ".[cuda]"`.'
        )
    with TemporaryDirectory() as folder:
        faults = check(Path(folder))
    print()
    for name, fault in faults.items():
        print(f"{name}: {f'FAILED: {fault}' if fault else 'ok'}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
