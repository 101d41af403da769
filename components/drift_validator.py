"""DriftValidator: how the new model's data differs from that of the one in service."""

from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from absl import logging
from tensorflow_metadata.proto.v0 import anomalies_pb2
from tfx import types
from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from ssvae.base.errors import InputError
from ssvae.data.examples import text_hash
from ssvae.evaluation.drift import findings
from ssvae_tfx.components.corpus import texts_in
from ssvae_tfx.components.layout import MODEL_FOLDER
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.new_texts import NewTexts, check_new_texts
from ssvae_tfx.components.service import contents_of
from ssvae_tfx.components.splits import TRAIN

# As ExampleValidator names it.
_ANOMALIES_FILE = "SchemaDiff.pb"
_NEW_TEXTS_FILE = "new_texts.json"


class DriftValidatorSpec(types.ComponentSpec):
    PARAMETERS: ClassVar = {
        "served_folder": ExecutionParameter(type=str),
        "served_hash": ExecutionParameter(type=str),
        "earlier_examples": ExecutionParameter(type=str),  # the URI of its data, if that is known
    }
    INPUTS: ClassVar = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "model": ChannelParameter(type=standard_artifacts.Model),
    }
    OUTPUTS: ClassVar = {"anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies)}


class Executor(BaseExecutor):
    def Do(
        self,
        input_dict: dict[str, list[types.Artifact]],
        output_dict: dict[str, list[types.Artifact]],
        exec_properties: dict[str, Any],
    ) -> None:
        served = mounted(exec_properties["served_folder"])
        candidate = mounted(input_dict["model"][0].uri) / MODEL_FOLDER
        before, after = contents_of(served), contents_of(candidate)
        anomalies = anomalies_pb2.Anomalies()
        for feature, sentence in findings(before, after) if before and after else []:
            logging.warning("%s", sentence)
            anomaly = anomalies.anomaly_info[feature]
            anomaly.severity = anomaly.WARNING
            anomaly.reason.add(description=sentence)
            anomaly.description = f"{anomaly.description} {sentence}".strip()
        artifact = artifact_utils.get_single_instance(output_dict["anomalies"])
        artifact.split_names = artifact_utils.encode_split_names([TRAIN])
        folder = mounted(artifact_utils.get_split_uri([artifact], TRAIN))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _ANOMALIES_FILE).write_bytes(anomalies.SerializeToString())

        rows = artifact_utils.get_split_uri(input_dict["examples"], TRAIN)
        earlier = exec_properties["earlier_examples"]
        seen = set(map(text_hash, texts_in(f"{earlier}/Split-{TRAIN}"))) if earlier else set()
        new = (text for text in texts_in(rows) if text_hash(text) not in seen)
        labeled = list(texts_in(rows, labeled_only=True))
        with suppress(InputError):  # There is no model, or a damaged one for `--replace`.
            if found := check_new_texts(served, candidate, new, labeled):
                (folder.parent / _NEW_TEXTS_FILE).write_text(found.model_dump_json(), "utf-8")


class DriftValidator(BaseComponent):
    """Without `earlier_examples`, all the texts count as new."""

    SPEC_CLASS = DriftValidatorSpec
    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(
        self,
        examples: types.BaseChannel,
        model: types.BaseChannel,
        served_folder: str,
        served_hash: str,
        earlier_examples: str,
    ) -> None:
        spec = DriftValidatorSpec(
            served_folder=served_folder,
            served_hash=served_hash,
            earlier_examples=earlier_examples,
            examples=examples,
            model=model,
            anomalies=types.Channel(type=standard_artifacts.ExampleAnomalies),
        )
        super().__init__(spec)


def read_new_texts(uri: str) -> NewTexts | None:
    path = Path(uri, _NEW_TEXTS_FILE)
    return NewTexts.model_validate_json(path.read_bytes()) if path.exists() else None


def read_anomalies(uri: str) -> list[tuple[str, str, str]]:
    """The split, the feature and the description of each, from this stage or ExampleValidator."""
    found: list[tuple[str, str, str]] = []
    for path in sorted(Path(uri).glob(f"*/{_ANOMALIES_FILE}")):
        anomalies = anomalies_pb2.Anomalies.FromString(path.read_bytes())
        for feature, anomaly in sorted(anomalies.anomaly_info.items()):
            split = path.parent.name.removeprefix("Split-")
            found += ((split, feature, reason.description) for reason in anomaly.reason)
    return found
