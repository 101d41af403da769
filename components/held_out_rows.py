"""HeldOutRows: the Evaluator's rows, each with answers from fits that never saw its label.

The model learns from every label, so its SavedModel cannot be scored on them. Training has
cross-validated it, and the same goes for the model in service.
"""

import json
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar

import tensorflow as tf
from tfx import types
from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from ssvae.data.examples import Example, text_hash
from ssvae.data.reading.labels import folded
from ssvae.data.relabeling import renamed_classes
from ssvae.models.rules import FULL
from ssvae.storage.decisions import read_scored
from ssvae.storage.folder import load_model
from ssvae.storage.manifest import Contents, read_manifest
from ssvae_tfx.components import features
from ssvae_tfx.components.corpus import labeled_records
from ssvae_tfx.components.ingestion import read_originals
from ssvae_tfx.components.layout import MODEL_FOLDER
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.service import contents_of
from ssvae_tfx.components.splits import EVAL, TRAIN, Keys

OUT_OF_FOLD = "out_of_fold"  # a property of the artifact: 1 if the rows are among those trained on

Answers = dict[int, list[str]]  # the classes that were chosen, by `text_hash`


class HeldOutRowsSpec(types.ComponentSpec):
    PARAMETERS: ClassVar = {
        "served_folder": ExecutionParameter(type=str),  # empty for no comparison
        "served_hash": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "model": ChannelParameter(type=standard_artifacts.Model),
    }
    OUTPUTS: ClassVar = {"rows": ChannelParameter(type=standard_artifacts.Examples)}


class Executor(BaseExecutor):
    def Do(
        self,
        input_dict: dict[str, list[types.Artifact]],
        output_dict: dict[str, list[types.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        (examples,), (output,) = input_dict["examples"], output_dict["rows"]
        folder = mounted(artifact_utils.get_single_uri(input_dict["model"])) / MODEL_FOLDER
        has_eval_file = EVAL in json.loads(examples.split_names)
        split = artifact_utils.get_split_uri([examples], EVAL if has_eval_file else TRAIN)
        own = {} if has_eval_file else out_of_fold_answers(folder)
        # With nothing held out, the SavedModel is still checked, on the rows that it has learnt.
        records = [
            each for each in labeled_records(split) if not own or text_hash(_row(each).text) in own
        ]
        rows = list(map(_row, records))
        served: Answers = {}
        earlier: set[int] = set()
        served_folder = mounted(exec_properties["served_folder"])
        before = contents_of(served_folder) if exec_properties["served_folder"] else None
        if before and before.manifest.classes and (own or has_eval_file):
            settings = read_manifest(folder).settings
            answers = unbiased_answers(served_folder, rows, read_originals(examples.uri))
            for key, names in answers.items():
                served[key] = renamed_classes(names, settings.relabel or {})
            # A row that is lost to a new class is that class's price, and no sign of bad labels.
            known = set(map(folded, before.relabeled(settings).manifest.classes))
            learnt = own.keys() & before.record.learnt
            earlier = {key for key in learnt if known.issuperset(map(folded, own[key]))}

        output.set_int_custom_property(OUT_OF_FOLD, int(bool(own)))
        output.split_names = json.dumps([EVAL])
        tf.io.gfile.makedirs(target := artifact_utils.get_split_uri([output], EVAL))
        with tf.io.TFRecordWriter(f"{target}/rows.gz", "GZIP") as writer:
            for record, row in zip(records, rows, strict=True):
                key, feature = text_hash(row.text), record.features.feature
                added = {
                    features.ANSWERS: json.dumps([own.get(key), served.get(key)]),
                    features.COHORT: "earlier" if key in earlier else "other",
                }
                for name, value in added.items():
                    feature[name].bytes_list.value.append(value.encode())
                writer.write(record.SerializeToString(deterministic=True))


class HeldOutRows(BaseComponent):
    """It reads the model in service from its folder, and `served_hash` tells the cache of that.

    A Resolver would find the newest blessed model in the metadata. That is another one after a
    rollback, and none once the artifacts are deleted.
    """

    SPEC_CLASS = HeldOutRowsSpec
    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(
        self,
        examples: types.BaseChannel,
        model: types.BaseChannel,
        served_folder: str,
        served_hash: str,
    ) -> None:
        spec = HeldOutRowsSpec(
            served_folder=served_folder,
            served_hash=served_hash,
            examples=examples,
            model=model,
            rows=types.Channel(type=standard_artifacts.Examples),
        )
        super().__init__(spec=spec)


def out_of_fold_answers(folder: Path) -> Answers:
    """A fine-tuned model has one fold. For the others, it answers as it did before fine-tuning."""
    manifest, answers = read_manifest(folder), Answers()
    by_size, frozen = read_scored(folder, manifest)
    for scored in filter(None, [frozen, by_size.get(FULL)]):
        chosen = (list(compress(manifest.classes, row)) for row in scored.predictions.chosen)
        answers.update(zip(scored.hashes.tolist(), chosen, strict=True))
    return answers


def unbiased_answers(
    folder: Path, rows: Sequence[Example], originals: Mapping[int, int]
) -> Answers:
    """A model's answers, without its rules: out of fold, or its own for rows that are new to it.

    A row has neither if the model has learnt a near-copy of it, or another row of its group.
    """
    answers, keys = out_of_fold_answers(folder), [Keys.of(row, originals) for row in rows]
    seen = {originals.get(text, text) for text in Contents.read(folder).record.learnt}
    seen |= {each.unit for each in keys if each.text in seen}
    if new := [row.text for row, each in zip(rows, keys, strict=True) if seen.isdisjoint(each)]:
        model = load_model(folder).with_rules({})
        model, _ = model.through_cache(model.settings.auto.int8)  # Training has just read them.
        for text, chosen in zip(new, model.predict(new).chosen, strict=True):
            answers[text_hash(text)] = list(compress(model.classes, chosen))
    return answers


def _row(record: tf.train.Example) -> Example:
    text, group = (
        record.features.feature[name].bytes_list.value[0].decode()
        for name in (features.TEXT, features.GROUP)
    )
    return Example(text, None, group or None)
