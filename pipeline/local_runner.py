"""Runs the pipeline on this machine, and reports each stage as it goes."""

import copy
import gc
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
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

from ssvae.base.files import make_private
from ssvae_tfx.components import layout
from ssvae_tfx.components.trainer import progress_to
from ssvae_tfx.pipeline import lineage
from ssvae_tfx.pipeline.beam_options import names_a_runner
from ssvae_tfx.pipeline.local_pipeline import local_pipeline
from ssvae_tfx.pipeline.outcome import Outcome, Outputs
from ssvae_tfx.pipeline.plan import Plan


def run_locally(plan: Plan, progress: TextIO) -> Outcome:
    outputs = {}
    out = plan.request.out
    # Workers on other machines need the folder's real path.
    remote = names_a_runner(plan.request.beam_args)
    with nullcontext(str(out)) if remote else _relative_alias(out) as root, progress_to(progress):
        pipeline = local_pipeline(plan, root)
        stages = _compile_stages(pipeline)
        gc.freeze()  # Or each collection would spend a second on TFX's own objects.
        for number, (name, stage) in enumerate(stages.items(), start=1):
            print(f"[{number}/{len(stages)}] {name}", file=progress, flush=True)
            started = time.monotonic()
            tfx.orchestration.LocalDagRunner().run_with_ir(stage)
            gc.collect()  # Each stage may have held its own copy of a large encoder.
            cached, outputs[name] = _last_execution(pipeline, name)
            note = "cached" if cached else f"done in {time.monotonic() - started:.0f} s"
            print(f"      {note}", file=progress, flush=True)
        lineage.prune(Path(root))
        return Outcome.read(outputs)


@contextmanager
def _relative_alias(out: Path) -> Iterator[str]:
    """Moves to a temporary folder of links to those in `out`, and yields its path, which is empty.

    TFX stores the paths that it is given, and Beam takes them for patterns. Through the links,
    the folder keeps its cache when it is moved, and can have a name like "run [2]".
    """
    (out / layout.ARTIFACTS).mkdir(parents=True, exist_ok=True)
    make_private(out / layout.ARTIFACTS)  # It holds the texts.
    previous = Path.cwd()
    with TemporaryDirectory(prefix="ssvae-") as temporary:
        for name in (layout.ARTIFACTS, layout.MODEL):
            Path(temporary, name).symlink_to(out / name)
        os.chdir(temporary)
        try:
            yield ""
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
