"""ExampleGen: the user's files, through the reader of `ssvae train`, to `tf.Example`s."""

import json
import uuid
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar

import apache_beam as beam
import tensorflow as tf
from pydantic import BaseModel
from tfx import types
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from ssvae.data.examples import Example, label_names
from ssvae.data.reading import ReadOptions
from ssvae_tfx.components import features
from ssvae_tfx.components.fingerprints import hash_code
from ssvae_tfx.components.locations import local_copy, matching
from ssvae_tfx.components.splits import Division, Earlier, Mark, marks_of, open_file

DATA_HASH = "data_hash"
_LENGTH_LIMITS = (100, 300, 1000)
_LENGTHS = ("under 100", "100 to 299", "300 to 999", "1,000 or more")

File = tuple[int, tuple[str, str]]  # its number, role and path


class Reading(BaseModel):
    patterns: list[tuple[str, str]]  # each after its role
    options: ReadOptions
    preferred: ReadOptions
    labeled_only: bool
    start_from: str | None
    earlier_hash: str | None  # for the cache
    classes: tuple[str, ...] = ()  # the stage adds those of the model at `start_from`

    def examples(self, role: str, uri: str) -> Iterator[Example]:
        with local_copy(uri) as path:
            yield from open_file(role, path, self.options, self.preferred, self.classes).examples()


class ExampleGenSpec(types.ComponentSpec):
    PARAMETERS: ClassVar = {
        "reading": ExecutionParameter(type=str),
        "split_names": ExecutionParameter(type=str),
        "data_span": ExecutionParameter(type=int),
        DATA_HASH: ExecutionParameter(type=str),
        "code_hash": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar[dict[str, ChannelParameter]] = {}
    OUTPUTS: ClassVar = {"examples": ChannelParameter(type=standard_artifacts.Examples)}


class Executor(BaseBeamExecutor):
    """Each file is a task for Beam. Only the labels meet in one place, to choose the splits.

    The rows keep their order. TFX's own executors shuffle them without a seed, so that no run
    could be repeated.
    """

    def Do(
        self,
        input_dict: dict[str, list[types.Artifact]],
        output_dict: dict[str, list[types.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        self._log_startup(input_dict, output_dict, exec_properties)
        examples = artifact_utils.get_single_instance(output_dict["examples"])
        examples.split_names = exec_properties["split_names"]
        examples.span = int(exec_properties["data_span"])
        examples.set_string_custom_property(DATA_HASH, exec_properties[DATA_HASH])
        folders = {
            split: artifact_utils.get_split_uri([examples], split)
            for split in json.loads(examples.split_names)
        }
        reading = Reading.model_validate_json(exec_properties["reading"])
        earlier = Earlier.read(reading.start_from, reading.classes)
        reading.classes = tuple(earlier.classes)
        found = [(role, uri) for role, pattern in reading.patterns for uri in matching(pattern)]
        with self._make_beam_pipeline() as pipeline:
            files = pipeline | beam.Create(enumerate(found))
            marks = files | beam.FlatMap(_marks, reading) | beam.combiners.ToList()
            division = beam.pvalue.AsSingleton(marks | "Divide" >> beam.Map(_divide, earlier))
            files | beam.Map(_write, reading, division, folders)


class ExampleGen(BaseBeamComponent):
    """Every other stage descends from this one, so its hashes decide whether the cache holds."""

    SPEC_CLASS = ExampleGenSpec
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(self, reading: Reading, splits: Sequence[str], data_hash: str, span: int) -> None:
        spec = ExampleGenSpec(
            reading=reading.model_dump_json(),
            split_names=json.dumps(list(splits)),
            data_span=span,
            data_hash=data_hash,
            code_hash=hash_code(),
            examples=types.Channel(type=standard_artifacts.Examples),
        )
        super().__init__(spec=spec)


# Beam checks annotations against what it infers, and cannot see into these types.


@beam.typehints.no_annotations
def _marks(file: File, reading: Reading) -> Iterator[Mark]:
    _, (role, uri) = file
    return marks_of(role, reading.examples(role, uri))


@beam.typehints.no_annotations
def _divide(marks: list[Mark], earlier: Earlier) -> Division:
    return Division.of(marks, earlier)


@beam.typehints.no_annotations
def _write(file: File, reading: Reading, division: Division, folders: dict[str, str]) -> None:
    """Under a name of its own at first, since a runner may try one file twice at once."""
    number, (role, uri) = file
    drafts = {split: f"{folder}.{uuid.uuid4().hex}" for split, folder in folders.items()}
    writers: dict[str, tf.io.TFRecordWriter] = {}
    with ExitStack() as stack:
        for split, example in division.split(role, reading.examples(role, uri)):
            if example.label is not None or not reading.labeled_only:
                if split not in writers:
                    tf.io.gfile.makedirs(folders[split])
                    writers[split] = stack.enter_context(
                        tf.io.TFRecordWriter(drafts[split], "GZIP")
                    )
                writers[split].write(_serialize(example))
    for split in writers:
        final = f"{folders[split]}/data_tfrecord-{number:06}.gz"
        tf.io.gfile.rename(drafts[split], final, overwrite=True)


def _serialize(example: Example) -> bytes:
    record = tf.train.Example()
    feature = record.features.feature
    feature[features.TEXT].bytes_list.value.append(example.text.encode())
    feature[features.LABEL].bytes_list.CopyFrom(
        tf.train.BytesList(value=[name.encode() for name in label_names(example.label)])
    )
    feature[features.LABELED].int64_list.value.append(int(example.label is not None))
    feature[features.GROUP].bytes_list.value.append((example.group or "").encode())
    length = _LENGTHS[bisect(_LENGTH_LIMITS, len(example.text))]
    feature[features.LENGTH].bytes_list.value.append(f"{length} characters".encode())
    return record.SerializeToString(deterministic=True)
