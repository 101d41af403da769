"""The functions that run in the TFX process. They import late, after `start`."""

import gc
import io
import os
import re
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock


class Run(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def executed(self) -> list[str]:
        """The stages that did not come from the cache."""
        stages = re.split(r"^\[\d+/\d+\] ", self.stderr, flags=re.MULTILINE)[1:]
        return [stage.split()[0] for stage in stages if "done in" in stage]


def start(source: Path, workplace: Path) -> None:
    gc.set_threshold(100_000)
    os.chdir(workplace)
    sys.path[:0] = [str(workplace), str(source)]
    # The order that breaks TensorFlow Probability, unless `ssvae_tfx` mends it.
    for name in ("tensorflow", "tensorflow_transform", "ssvae_tfx"):
        import_module(name)


def run_command(*arguments: str, command: str = "run") -> Run:
    from ssvae_tfx.pipeline.cli import main

    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        status = main([command, *arguments])
    return Run(status, stdout.getvalue(), stderr.getvalue())


def run_with_tfx_runner(*args, **kwargs) -> None:
    from tfx import v1 as tfx

    from ssvae_tfx import create_pipeline

    tfx.orchestration.LocalDagRunner().run(create_pipeline(*args, **kwargs))


def push_to_a_full_disk(out: Path, target: Path) -> list[str]:
    """The files in `target` after a push of the first model in `out` has failed there."""
    from ssvae_tfx.components.pusher import push_model

    saved_model = next((out / "artifacts/Trainer/model").glob("*/Format-Serving"))
    with mock.patch("shutil.copytree", side_effect=OSError("full")), suppress(OSError):
        push_model(saved_model, target / "model", target / "serving")
    return [path.name for path in target.rglob("*")]


def properties_of(name: str, *args, **kwargs) -> str:
    from ssvae_tfx import create_pipeline

    stages = {stage.id: stage for stage in create_pipeline(*args, **kwargs).components}
    return str(stages[name].exec_properties)


def ingested(data: str, out: Path, beam_args: list[str]) -> tuple[dict, int]:
    """The rows of each split that ExampleGen alone writes, and how many processes Beam started."""
    import tensorflow as tf
    from apache_beam.runners.portability.local_job_service import SubprocessSdkWorker as Worker
    from tfx import v1 as tfx

    from ssvae_tfx import create_pipeline

    pipeline = create_pipeline([data], out, beam_args=beam_args)
    stage = pipeline.components[0]
    for later in list(stage.downstream_nodes):
        stage.remove_downstream_node(later)
    config = pipeline.metadata_connection_config
    alone = tfx.dsl.Pipeline(
        "alone",
        pipeline.pipeline_info.pipeline_root,
        config,
        [stage],
        beam_pipeline_args=pipeline.beam_pipeline_args,
    )
    with mock.patch.object(Worker, "run", autospec=True, side_effect=Worker.run) as started:
        tfx.orchestration.LocalDagRunner().run(alone)
    rows = {}
    for folder in out.glob("artifacts/ExampleGen/examples/*/Split-*"):
        records = tf.data.TFRecordDataset(sorted(map(str, folder.iterdir())), "GZIP")
        features = (tf.train.Example.FromString(each.numpy()).features.feature for each in records)
        rows[folder.name.removeprefix("Split-")] = [
            tuple(
                value.decode()
                for name in ("text", "label")
                for value in each[name].bytes_list.value
            )
            for each in features
        ]
    return rows, started.call_count


def corpus_of_transform(out: Path) -> tuple:
    """What the first Transform in `out` gave to the Trainer."""
    from ssvae_tfx.components.trainer import read_corpus

    def first(name: str) -> Path:
        return min((out / "artifacts/Transform" / name).iterdir(), key=lambda path: int(path.name))

    pattern = first("transformed_examples") / "Split-train/*"
    return _as_lists(read_corpus([str(pattern)], str(first("transform_graph")), multi_label=False))


def corpus_of_train(examples: list, vocabulary_size: int) -> tuple:
    from ssvae.settings.presets import make_settings
    from ssvae.training.corpus import build_corpus

    settings = make_settings({"model": "ssvae", "text": {"vocabulary_size": vocabulary_size}})
    with TemporaryDirectory() as scratch:
        return _as_lists(build_corpus(examples, settings, Path(scratch)))


def _as_lists(corpus) -> tuple:
    unlabeled = sorted(ids for batch in corpus.unlabeled for ids in batch.to_list())
    return corpus.words, corpus.labeled_ids.to_list(), corpus.labels, unlabeled
