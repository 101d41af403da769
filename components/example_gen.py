"""ExampleGen: the user's files, through the reader of `ssvae train`, to `tf.Example`s."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import apache_beam as beam
import tensorflow as tf
from tfx import types
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from ssvae.examples import Example, label_names
from ssvae_tfx.components import features
from ssvae_tfx.components.fingerprints import hash_code, hash_files
from ssvae_tfx.components.splits import Sources, Splits


class ExampleGenSpec(types.ComponentSpec):
    PARAMETERS: ClassVar = {
        "sources": ExecutionParameter(type=str),
        "split_names": ExecutionParameter(type=str),
        "labeled_only": ExecutionParameter(type=int),
        "data_hash": ExecutionParameter(type=str),
        "code_hash": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar[dict[str, ChannelParameter]] = {}
    OUTPUTS: ClassVar = {"examples": ChannelParameter(type=standard_artifacts.Examples)}


class Executor(BaseBeamExecutor):
    """Keeps the rows in order.

    TFX's own ExampleGen executors shuffle them without a seed, so that no run could be repeated.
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
        with self._make_beam_pipeline() as pipeline:
            records = (
                pipeline
                | beam.Create([exec_properties["sources"]])
                | beam.FlatMap(_read_records, exec_properties["labeled_only"]).with_outputs()
            )
            for split in json.loads(examples.split_names):
                folder = artifact_utils.get_split_uri([examples], split)
                records[split] | f"Write[{split}]" >> beam.io.WriteToTFRecord(
                    f"{folder}/data_tfrecord", file_name_suffix=".gz"
                )


class ExampleGen(BaseBeamComponent):
    """Reads `sources` into the named splits.

    Every other stage descends from this one, so the hashes here decide for all of them whether
    the cache still holds.
    """

    SPEC_CLASS = ExampleGenSpec
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(self, sources: Sources, splits: Sequence[str], labeled_only: bool) -> None:
        spec = ExampleGenSpec(
            sources=sources.model_dump_json(),
            split_names=json.dumps(list(splits)),
            labeled_only=int(labeled_only),
            data_hash=hash_files(sources.files),
            code_hash=hash_code(),
            examples=types.Channel(type=standard_artifacts.Examples),
        )
        super().__init__(spec=spec)


def _read_records(sources: str, labeled_only: int) -> Iterator[Any]:
    for split, example in Splits(Sources.model_validate_json(sources)):
        if example.label is not None or not labeled_only:
            yield beam.pvalue.TaggedOutput(split, _serialize(example))


def _serialize(example: Example) -> bytes:
    record = tf.train.Example()
    feature = record.features.feature
    feature[features.TEXT].bytes_list.value.append(example.text.encode())
    feature[features.LABEL].bytes_list.CopyFrom(
        tf.train.BytesList(value=[name.encode() for name in label_names(example.label)])
    )
    feature[features.LABELED].int64_list.value.append(int(example.label is not None))
    feature[features.GROUP].bytes_list.value.append((example.group or "").encode())
    return record.SerializeToString(deterministic=True)
