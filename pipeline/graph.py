"""The TFX graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfx import v1 as tfx

from ssvae.files import check_no_pattern
from ssvae.presets import make_settings
from ssvae.reading import ReadOptions
from ssvae_tfx.components.data_validation import (
    make_example_validator,
    make_schema_gen,
    make_statistics_gen,
)
from ssvae_tfx.components.evaluator import make_evaluator
from ssvae_tfx.components.example_gen import ExampleGen
from ssvae_tfx.components.pusher import Pusher
from ssvae_tfx.components.splits import EVAL, TRAIN, Sources
from ssvae_tfx.components.trainer import make_trainer
from ssvae_tfx.components.transform import make_transform
from ssvae_tfx.components.tuner import make_tuner
from ssvae_tfx.pipeline import layout
from ssvae_tfx.pipeline.plan import Plan, make_plan

LOCAL_BEAM_ARGS = (
    # Recent versions of Beam would otherwise download their Prism runner.
    "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner",
    # No container starts. Naming one stops TFX from packaging itself anew for every stage.
    "--sdk_container_image=unused",
)


def create_pipeline(
    data: Sequence[str | Path],
    out: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    unlabeled: Sequence[str | Path] = (),
    eval_file: str | Path | None = None,
    read_options: Mapping[str, str] | None = None,
    tune: bool = False,
) -> tfx.dsl.Pipeline:
    """The pipeline of `ssvae-pipeline run`, to give to a TFX runner. Create one for each run.

    `settings` is nested as in a settings file. `read_options` may have `text_column`,
    `label_column`, `group_column`, `label_separator` and `encoding`. `tune` adds a Tuner. Bad
    input raises a `ValueError` here.
    """
    check_no_pattern(Path(out), "TFX")
    sources = Sources(
        data=tuple(map(Path, data)),
        unlabeled=tuple(map(Path, unlabeled)),
        eval_file=Path(eval_file) if eval_file else None,
        options=ReadOptions(**(read_options or {})),
    )
    plan = make_plan(sources, make_settings(settings or {}), Path(out), tune)
    return build_graph(plan, plan.out / layout.ARTIFACTS)


def build_graph(plan: Plan, artifacts: Path) -> tfx.dsl.Pipeline:
    evaluated = plan.evaluation.rows > 0  # all but an NVDM with no labels
    example_gen = ExampleGen(
        plan.sources, [TRAIN, EVAL] if evaluated else [TRAIN], plan.settings.ignores_unlabeled
    )
    examples = example_gen.outputs["examples"]
    statistics_gen = make_statistics_gen(examples)
    statistics = statistics_gen.outputs["statistics"]
    schema_gen = make_schema_gen(statistics)
    schema = schema_gen.outputs["schema"]
    validator = make_example_validator(statistics, schema)
    transform = make_transform(examples, schema, plan.settings)
    stages = [example_gen, statistics_gen, schema_gen, validator, transform]

    multi_label, tuner = plan.training.multi_label, None
    if plan.tune:
        tuner = make_tuner(transform, plan.chosen, multi_label)
        stages.append(tuner)
    # A trial's values are resolved as the user's would be.
    settings = plan.chosen if plan.tune else plan.settings
    trainer = make_trainer(transform, settings, multi_label, plan.columns, tuner)
    model = trainer.outputs["model"]
    stages.append(trainer)

    blessing = None
    if evaluated:
        evaluator = make_evaluator(examples, model)
        blessing = evaluator.outputs["blessing"]
        stages.append(evaluator)
    stages.append(Pusher(model, blessing, plan.out / layout.MODEL, plan.out / layout.SERVING))

    return tfx.dsl.Pipeline(
        pipeline_name="ssvae",
        pipeline_root=str(artifacts),
        components=stages,
        enable_cache=True,
        metadata_connection_config=tfx.orchestration.metadata.sqlite_metadata_connection_config(
            str(artifacts / layout.METADATA)
        ),
        beam_pipeline_args=list(LOCAL_BEAM_ARGS),
    )
