"""Runs the pipeline on this machine, and reports each stage as it goes."""

import copy
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from ml_metadata.proto import metadata_store_pb2
from tfx import v1 as tfx
from tfx.dsl.compiler import compiler, constants
from tfx.orchestration import metadata
from tfx.orchestration.portable import runtime_parameter_utils
from tfx.orchestration.portable.mlmd import execution_lib
from tfx.proto.orchestration import pipeline_pb2

from ssvae_tfx.components.trainer import progress_to
from ssvae_tfx.pipeline import layout
from ssvae_tfx.pipeline.graph import build_graph
from ssvae_tfx.pipeline.outcome import Outcome, Outputs
from ssvae_tfx.pipeline.plan import Plan


def run_locally(plan: Plan, progress: TextIO) -> Outcome:
    outputs = {}
    with _relative_alias(plan.out / layout.ARTIFACTS) as artifacts, progress_to(progress):
        pipeline = build_graph(plan, artifacts)
        stages = _compile_stages(pipeline)
        for number, (name, stage) in enumerate(stages.items(), start=1):
            print(f"[{number}/{len(stages)}] {name}", file=progress, flush=True)
            started = time.monotonic()
            tfx.orchestration.LocalDagRunner().run_with_ir(stage)
            cached, outputs[name] = _last_execution(pipeline, name)
            note = "cached" if cached else f"done in {time.monotonic() - started:.0f} s"
            print(f"      {note}", file=progress, flush=True)
        return Outcome.read(outputs)


@contextmanager
def _relative_alias(folder: Path) -> Iterator[Path]:
    """Moves to a temporary folder, and yields the relative path of a link there to `folder`.

    TFX stores the paths that it is given, and Beam takes them for patterns. Through the link,
    the folder keeps its cache when it is moved, and can have a name like "run [2]".
    """
    folder.mkdir(parents=True, exist_ok=True)
    previous = Path.cwd()
    with TemporaryDirectory(prefix="ssvae-") as temporary:
        Path(temporary, folder.name).symlink_to(folder)
        os.chdir(temporary)
        try:
            yield Path(folder.name)
        finally:
            os.chdir(previous)


def _compile_stages(pipeline: tfx.dsl.Pipeline) -> dict[str, pipeline_pb2.Pipeline]:
    """One pipeline for each stage, under one run id, since the local runner has no callbacks."""
    compiled = compiler.Compiler().compile(pipeline)
    runtime_parameter_utils.substitute_runtime_parameter(
        compiled, {constants.PIPELINE_RUN_ID_PARAMETER_NAME: datetime.now().isoformat()}
    )
    stages = {}
    for node in compiled.nodes:
        stage = stages[node.pipeline_node.node_info.id] = copy.deepcopy(compiled)
        del stage.nodes[:]
        stage.nodes.append(node)
    return stages


def _last_execution(pipeline: tfx.dsl.Pipeline, stage: str) -> tuple[bool, Outputs]:
    """Whether the stage came from the cache, and its artifacts."""
    with metadata.Metadata(pipeline.metadata_connection_config) as handle:
        context = handle.store.get_context_by_type_and_name(
            constants.NODE_CONTEXT_TYPE_NAME, f"{pipeline.id}.{stage}"
        )
        execution = max(handle.store.get_executions_by_context(context.id), key=lambda e: e.id)
        artifacts = execution_lib.get_output_artifacts(handle, execution.id)
    cached = execution.last_known_state == metadata_store_pb2.Execution.CACHED
    return cached, {name: artifact for name, (artifact,) in artifacts.items()}
