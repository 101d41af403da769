"""The graph as a spec for Vertex AI, in the format of Kubeflow Pipelines v2, and its image."""

import posixpath
import sys
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple

from kfp.pipeline_spec import pipeline_spec_pb2
from tfx.orchestration.kubeflow.v2 import kubeflow_v2_dag_runner as kubeflow

from ssvae.base.files import replacing, scratch_folder
from ssvae_tfx.components import layout
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.pipeline.beam_options import names_a_runner
from ssvae_tfx.pipeline.graph import Site, build_graph
from ssvae_tfx.pipeline.plan import Plan, Request, relocated

SPEC = "pipeline.json"
DOCKERFILE = "Dockerfile"

_Resources = pipeline_spec_pb2.PipelineDeploymentConfig.PipelineContainerSpec.ResourceSpec


class Cluster(NamedTuple):
    root: str  # it holds the data at its relative paths, and gets what `run` leaves in --out
    image: str
    gpu_type: str
    gpus: int


def write_spec(plan: Plan, typed: Request, cluster: Cluster) -> list[Path]:
    """`typed` has the paths and patterns as the user gave them, for the cluster to expand."""
    root = cluster.root
    site = Site(
        root=root,
        push_root=root,
        workspace=posixpath.join(root, layout.ARTIFACTS),
        patterns=[(role, posixpath.join(root, path)) for role, path in typed.sources.roles],
        settings=relocated(typed.settings, mounted(root).joinpath),
        # Hashes taken now would be stale by the second run, so there is no cache.
        file_hashes={},
        data_hash="",
        span=0,
        served_hash="",
    )
    pipeline = build_graph(plan, site, enable_cache=False)
    on_gpus = {"Tuner", "Trainer"}
    if not names_a_runner(typed.beam_args):  # Beam's workers are then in the stage's container.
        on_gpus.add("Encoder")
    for stage in pipeline.components:
        if cluster.gpus and stage.id in on_gpus:
            gpus = _Resources.AcceleratorConfig(type=cluster.gpu_type, count=cluster.gpus)
            stage.with_platform_config(_Resources(accelerator=gpus))
    config = kubeflow.KubeflowV2DagRunnerConfig(
        default_image=cluster.image, use_pipeline_spec_2_1=True
    )
    with scratch_folder(typed.out) as scratch:
        kubeflow.KubeflowV2DagRunner(config, str(scratch), SPEC).run(pipeline)
        (scratch / SPEC).replace(typed.out / SPEC)
    with replacing(typed.out / DOCKERFILE) as draft:
        draft.write_text(_dockerfile())
    return [typed.out / SPEC, typed.out / DOCKERFILE]


def _dockerfile() -> str:
    text = resources.files(__package__).joinpath(DOCKERFILE).read_text()
    defaults = {
        "PYTHON": f"{sys.version_info.major}.{sys.version_info.minor}",
        "BEAM": metadata.version("apache-beam"),
        # TFX's wheels for Python 3.11 and later need glibc 2.39.
        "DEBIAN": "trixie" if sys.version_info >= (3, 11) else "bookworm",
    }
    for name, value in defaults.items():
        text = text.replace(f"ARG {name}\n", f"ARG {name}={value}\n", 1)
    return text
