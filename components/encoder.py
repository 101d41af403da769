"""Encoder: Transform's rows, with a sentence vector on each that training will ask for."""

import json
from typing import Any, ClassVar

from tfx import types
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from ssvae.settings.tree import Settings
from ssvae_tfx.components.corpus import positions_to_encode
from ssvae_tfx.components.encoding import Vectoriser, encode
from ssvae_tfx.components.splits import TRAIN


class EncoderSpec(types.ComponentSpec):
    PARAMETERS: ClassVar = {"choices": ExecutionParameter(type=str)}
    INPUTS: ClassVar = {"examples": ChannelParameter(type=standard_artifacts.Examples)}
    OUTPUTS: ClassVar = {"encoded_examples": ChannelParameter(type=standard_artifacts.Examples)}


class Executor(BaseBeamExecutor):
    def Do(
        self,
        input_dict: dict[str, list[types.Artifact]],
        output_dict: dict[str, list[types.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        self._log_startup(input_dict, output_dict, exec_properties)
        choices = json.loads(exec_properties["choices"])
        encoded = artifact_utils.get_single_instance(output_dict["encoded_examples"])
        encoded.split_names = json.dumps([TRAIN])
        source = artifact_utils.get_split_uri(input_dict["examples"], TRAIN)
        target = artifact_utils.get_split_uri([encoded], TRAIN)
        wanted = positions_to_encode([f"{source}/*"], choices["seed"], choices["unlabeled"])
        vectoriser = Vectoriser(*(choices[key] for key in ("encoder", "prefix", "layers", "int8")))
        with self._make_beam_pipeline() as pipeline:
            encode(pipeline, source, target, wanted, vectoriser)


class Encoder(BaseBeamComponent):
    """It is told only the settings that it reads, so a change of any other leaves it cached."""

    SPEC_CLASS = EncoderSpec
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(
        self, examples: types.BaseChannel, settings: Settings, encoder_hash: str | None
    ) -> None:
        choices = {
            "encoder": settings.named_encoder,
            "encoder_hash": encoder_hash,
            "prefix": settings.auto.prefix,
            "layers": settings.auto.layers,
            "int8": settings.auto.int8,
            "seed": settings.seed,
            "unlabeled": settings.auto.encoded_rows,
        }
        spec = EncoderSpec(
            choices=json.dumps(choices),
            examples=examples,
            encoded_examples=types.Channel(type=standard_artifacts.Examples),
        )
        super().__init__(spec=spec)
