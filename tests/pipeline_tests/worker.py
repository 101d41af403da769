"""The functions that run in the TFX process. They import late, after `start`."""

import gc
import io
import json
import os
import re
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from types import SimpleNamespace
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
    gc.disable()  # Imports and graphs make millions of objects, and little garbage.
    os.chdir(workplace)
    sys.path[:0] = [str(workplace), str(source)]
    # The order that breaks TensorFlow Probability, unless `ssvae_tfx` mends it.
    for name in ("tensorflow", "tensorflow_transform", "ssvae_tfx"):
        import_module(name)


def run_command(*arguments: str, command: str = "run") -> Run:
    """Standard error is read at its descriptor, where TensorFlow writes too."""
    from ssvae_tfx.pipeline.cli import main

    original = os.dup(2)
    with redirect_stdout(io.StringIO()) as stdout, TemporaryFile("w+", encoding="utf-8") as stderr:
        os.dup2(stderr.fileno(), 2)
        try:
            status = main([command, *arguments])
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
        stderr.seek(0)
        return Run(status, stdout.getvalue(), stderr.read())


def push_to_a_full_disk(out: Path, target: Path) -> list[str]:
    """The files in `target` after a push of the last model in `out` has failed there."""
    with mock.patch("shutil.copytree", side_effect=OSError("full")), suppress(OSError):
        pushed(out, target)
    return [path.name for path in target.glob("*/*")]


def pushed(out: Path, target: Path) -> str:
    """The version in `target` of the model that `out` trained last, or why it is refused."""
    from ssvae_tfx.components.pusher import Policy, RefusalError, push_model

    trained = _last(out / "artifacts/Trainer/model")
    try:
        return push_model(trained / "Format-Serving", Policy(root=str(target)))[0].name
    except RefusalError as error:
        return str(error)


def failed_with_a_faulty_export(out: Path, folder: Path) -> set[str]:
    """The Evaluator's failed metrics, on rows whose texts have changed places since training."""
    import tensorflow as tf
    import tensorflow_model_analysis as tfma
    from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
    from tfx.types import standard_artifacts as kinds

    from ssvae_tfx.components.corpus import labeled_records
    from ssvae_tfx.components.evaluator import Executor
    from ssvae_tfx.pipeline.beam_options import with_a_runner

    def artifact(kind, path: Path):
        (made := kind()).uri = str(path)
        return [made]

    records = list(labeled_records(str(_last(out / "artifacts/HeldOutRows/rows") / "Split-eval")))
    texts = [each.features.feature["text"].bytes_list.value[0] for each in records]
    (folder / "Split-eval").mkdir()
    with tf.io.TFRecordWriter(f"{folder}/Split-eval/rows.gz", "GZIP") as writer:
        for record, text in zip(records, texts[1:], strict=False):
            record.features.feature["text"].bytes_list.value[0] = text
            writer.write(record.SerializeToString())
    inputs = {
        "examples": artifact(kinds.Examples, folder),
        "model": artifact(kinds.Model, _last(out / "artifacts/Trainer/model")),
    }
    inputs["examples"][0].split_names = '["eval"]'
    outputs = {
        "evaluation": artifact(kinds.ModelEvaluation, folder / "evaluation"),
        "blessing": artifact(kinds.ModelBlessing, folder / "blessing"),
    }
    Executor(BaseBeamExecutor.Context(with_a_runner([]))).Do(inputs, outputs, {})
    assert (folder / "blessing/NOT_BLESSED").exists()
    slices = tfma.load_validation_result(f"{folder}/evaluation").metric_validations_per_slice
    return {failure.metric_key.name for each in slices for failure in each.failures}


def overall_scores(out: Path) -> dict[str, float]:
    from ssvae_tfx.components.evaluator import read_scores

    return read_scores(str(_last(out / "artifacts/Evaluator/evaluation")))[()]._asdict()


def p_values(wins: int, losses: int, ties: int) -> tuple[float, float]:
    """Of a comparison: for all the rows, and for a slice."""
    from ssvae_tfx.components.label_metrics import Tally

    tally, right, wrong = Tally(), {"a"}, {"b"}
    for new, old in [(right, wrong)] * wins + [(wrong, right)] * losses + [(right, right)] * ties:
        tally.add(right, right, new, old)
    return tally.scores().loss_p_value, tally.scores().large_loss_p_value


def unbiased_answers(*arguments) -> dict[int, list[str]]:
    from ssvae_tfx.components.held_out_rows import unbiased_answers

    return unbiased_answers(*arguments)


def run_with_useless_scores(*arguments: str) -> Run:
    """The Pusher finds that each held-out row has the probabilities of another class."""
    import numpy as np

    from ssvae_tfx.components import pusher

    def load(path, load_model=pusher.load_model):
        model = load_model(path)
        model.scored = {
            size: each._replace(probabilities=np.roll(each.probabilities, 1, axis=1))
            for size, each in model.scored.items()
        }
        return model

    with mock.patch.object(pusher, "load_model", load):
        return run_command(*arguments)


def _stage(name: str, *args, **kwargs):
    from ssvae_tfx import create_pipeline

    return next(each for each in create_pipeline(*args, **kwargs).components if each.id == name)


def properties_of(name: str, *args, **kwargs) -> str:
    return str(_stage(name, *args, **kwargs).exec_properties)


def feeding_the_trainer(*args, **kwargs) -> str:
    return _stage("Trainer", *args, **kwargs).inputs["examples"].producer_component_id


def ingested(data: str, out: Path, **options) -> tuple[dict, int]:
    """The rows of each split that ExampleGen alone writes, and how many processes Beam started."""
    import tensorflow as tf
    from apache_beam.runners.portability.local_job_service import SubprocessSdkWorker as Worker
    from tfx import v1 as tfx

    from ssvae_tfx import create_pipeline

    pipeline = create_pipeline([data], out, **options)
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


def encoded_on_beam(transform: Path, folder: Path, settings: dict) -> SimpleNamespace:
    """The Encoder stage on the first output of `transform`, and then training on its rows."""
    import numpy as np
    from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
    from tfx.types import Channel, standard_artifacts

    from ssvae.features.encoder.cache import CachedEncoder
    from ssvae.settings.presets import make_settings
    from ssvae.training.preparing import prepare
    from ssvae.training.routine import train
    from ssvae_tfx.components import encoder
    from ssvae_tfx.components.corpus import read_corpus, summarize
    from ssvae_tfx.pipeline.beam_options import with_a_runner

    given, encoded = standard_artifacts.Examples(), standard_artifacts.Examples()
    given.uri, given.split_names = str(_first(transform / "transformed_examples")), '["train"]'
    encoded.uri = str(folder / "encoded")
    stage = encoder.Encoder(
        Channel(type=standard_artifacts.Examples), make_settings(settings), None
    )
    with mock.patch.dict(os.environ, SSVAE_CACHE=str(folder / "of a worker")):
        encoder.Executor(BaseBeamExecutor.Context(with_a_runner([]))).Do(
            {"examples": [given]}, {"encoded_examples": [encoded]}, stage.exec_properties
        )
    fn_args = SimpleNamespace(
        train_files=[f"{encoded.uri}/Split-train/*"],
        transform_graph_path=str(_first(transform / "transform_graph")),
        custom_config={"settings": settings, "multi_label": False},
    )
    corpus = read_corpus(fn_args, folder)

    def stop(cached: CachedEncoder, labeled: list[str], unlabeled: list[str], *_) -> None:
        texts = labeled + unlabeled
        missing = cached.missing(texts)
        error = np.abs(cached.layers(texts) - cached.encode(texts)).max()
        unused = corpus.encoded.keys() - set(texts)
        rows = len(corpus.labels) + corpus.counts.unlabeled_rows
        raise _Reached(SimpleNamespace(missing=missing, error=error, unused=unused, rows=rows))

    with mock.patch.dict(os.environ, SSVAE_CACHE=str(folder)):
        target = "ssvae.training.auto.encoding.read_texts"
        return _reached(
            target, stop, train, corpus, prepare(make_settings(settings), summarize(corpus))
        )


def _first(outputs: Path) -> Path:
    return min(outputs.iterdir(), key=lambda path: int(path.name))


def _last(outputs: Path) -> Path:
    return max(outputs.iterdir(), key=lambda path: int(path.name))


def run_notebook_aloud(*args, **kwargs) -> str:
    """What its stages reported."""
    from notebook_runner import run_notebook

    from ssvae_tfx.components.trainer import progress_to

    with progress_to(progress := io.StringIO()):
        run_notebook(*args, **kwargs)
    return progress.getvalue()


def predict_both_ways(*arguments: str, out: Path) -> tuple[Run, list]:
    """To `out`/whole.parquet and `out`/parts. Also gives the job's loads, by size."""
    from ssvae.cli import main
    from ssvae_tfx.components import bulk_prediction as bulk

    assert main(["predict", *arguments, f"--out={out}/whole.parquet"]) == 0
    more = [f"--out={out}/parts", "--format=parquet", "--beam=direct_num_workers=4"]
    with (
        mock.patch.object(bulk, "PART_ROWS", 7),
        mock.patch.object(bulk, "load_predictor", wraps=bulk.load_predictor) as load,
    ):
        run = run_command(*arguments, *more, command="predict")
    return run, [call.args[1] for call in load.call_args_list]


def predict_while_changing(path: Path, *arguments: str) -> Run:
    """`path` gains a line once the command has checked it."""
    from ssvae_tfx.components import bulk_prediction as bulk

    def change(*args, predict=bulk.predict):
        path.write_text(path.read_text() + ("\n" if path.suffix == ".json" else "more\n"))
        predict(*args)

    with mock.patch.object(bulk, "predict", change):
        return run_command(*arguments, command="predict")


class _Reached(BaseException):
    """Stops a run once it has shown what it would train on."""


def _stop_with_lists(corpus, settings, *_) -> None:
    raise _Reached(
        {
            "settings": settings.model_dump(),
            "words": corpus.words,
            "spellings": corpus.spellings,
            "labeled": (corpus.labeled_ids.to_list(), corpus.labeled_texts, corpus.labels),
            "groups": corpus.groups,
            "unlabeled": [batch.to_list() for batch in corpus.unlabeled],
            "texts": [batch.numpy().tolist() for batch in corpus.unlabeled_texts],
        }
    )


def _reached(target: str, stop, function, *args):
    with mock.patch(target, stop):
        try:
            function(*args)
        except _Reached as reached:
            return reached.args[0]
    raise AssertionError(f"{target} was not called")


def given_by_the_command(*arguments: str) -> dict:
    """What `ssvae train` hands to the training routine."""
    from ssvae.cli import main

    return _reached("ssvae.training.routine.train", _stop_with_lists, main, ["train", *arguments])


def given_by_the_trainer(transform: Path, *arguments: str) -> dict:
    """The same, from the first output of `transform`, with its rows reversed as a runner may."""
    import tensorflow as tf

    from ssvae_tfx import run_fn
    from ssvae_tfx.pipeline.local_pipeline import local_pipeline

    def stop(plan, _):
        raise _Reached(plan)

    plan = _reached("ssvae_tfx.pipeline.local_runner.run_locally", stop, run_command, *arguments)
    stages = {stage.id: stage for stage in local_pipeline(plan, "unused").components}
    config = json.loads(stages["Trainer"].exec_properties["custom_config"])
    with TemporaryDirectory() as scratch:
        files = sorted(map(str, _first(transform / "transformed_examples").glob("Split-train/*")))
        with tf.io.TFRecordWriter(f"{scratch}/reversed", "GZIP") as writer:
            for record in reversed(list(tf.data.TFRecordDataset(files, "GZIP"))):
                writer.write(record.numpy())
        fn_args = SimpleNamespace(
            train_files=[f"{scratch}/reversed"],
            transform_graph_path=str(_first(transform / "transform_graph")),
            custom_config=config | {"workspace": None},
            hyperparameters=None,
        )
        return _reached("ssvae_tfx.components.trainer.train", _stop_with_lists, run_fn, fn_args)


def refusal_of(out: Path, has_eval_file: bool, **changes) -> str:
    """For the model in service, with no held-out rows and with these changes to its manifest."""
    from ssvae.storage.manifest import Contents
    from ssvae_tfx.components.pusher import RefusalError, check_may_replace
    from ssvae_tfx.components.service import Service

    served = Contents.read(out / "model")
    changes["files"] = served.manifest.files.model_copy(update={"scores": None})
    candidate = served._replace(manifest=served.manifest.model_copy(update=changes))
    try:
        check_may_replace(candidate, Service(out), has_eval_file)
    except RefusalError as error:
        return str(error)
    return ""


def described(folder: Path, new_texts: list[str]) -> str:
    """The summary of a run that gave the same model again, with 90% of its labels right."""
    from ssvae.storage.folder import load_model
    from ssvae_tfx.components.label_metrics import Scores
    from ssvae_tfx.components.new_texts import check_new_texts
    from ssvae_tfx.pipeline.outcome import Outcome

    found, scores = check_new_texts(folder, folder, new_texts, []), Scores(60, 0.9, *[0] * 9)
    return Outcome(load_model(folder), 2, [], found, {(): scores}, False, True, None).describe(
        folder
    )


def stages_of(*args, **kwargs) -> list[str]:
    from ssvae_tfx import create_pipeline

    return [stage.id for stage in create_pipeline(*args, **kwargs).components]
