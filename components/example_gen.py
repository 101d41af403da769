"""ExampleGen: the user's files, through the reader of `ssvae train`, to `tf.Example`s."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

from tfx import types
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from ssvae_tfx.components.fingerprints import hash_code
from ssvae_tfx.components.ingestion import Reading, ingest

DATA_HASH = "data_hash"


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
    """TFX's own executors shuffle the rows without a seed, so that no run could be repeated."""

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
        with self._make_beam_pipeline() as pipeline:
            ingest(pipeline, reading, folders, examples.uri)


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
