"""The TFX graph."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfx import v1 as tfx

from ssvae.data.reading import ReadOptions
from ssvae.settings.tree import Settings
from ssvae_tfx.components import layout
from ssvae_tfx.components.data_validation import (
    make_example_validator,
    make_schema_gen,
    make_statistics_gen,
)
from ssvae_tfx.components.drift_validator import DriftValidator
from ssvae_tfx.components.encoder import Encoder
from ssvae_tfx.components.evaluator import Evaluator
from ssvae_tfx.components.example_gen import ExampleGen
from ssvae_tfx.components.held_out_rows import HeldOutRows
from ssvae_tfx.components.ingestion import Reading
from ssvae_tfx.components.pusher import Policy, Pusher
from ssvae_tfx.components.splits import EVAL, TRAIN
from ssvae_tfx.components.trainer import make_trainer, stage_config
from ssvae_tfx.components.transform import make_transform
from ssvae_tfx.components.tuner import make_tuner
from ssvae_tfx.pipeline.beam_options import has_workers, with_a_runner
from ssvae_tfx.pipeline.plan import Plan


@dataclass(frozen=True)
class Site:
    """What differs between a run on this machine and one on a cluster."""

    root: str  # the output folder, as the stages see it
    push_root: str  # the same, for the record of where a model went
    workspace: str  # for checkpoints and trials
    patterns: list[tuple[str, str]]  # the data, each after its role
    settings: Settings
    file_hashes: Mapping[str, str | None]
    data_hash: str
    span: int
    served_hash: str | None  # None if nothing is in service
    earlier_examples: str = ""  # the URI of the data of the last push


def build_graph(plan: Plan, site: Site, **options: Any) -> tfx.dsl.Pipeline:
    """`options` are more arguments of the `Pipeline`."""
    request, data = plan.request, plan.data
    has_eval_file = plan.evaluation.rows > 0
    reading = Reading(
        patterns=site.patterns,
        options=request.sources.options,
        preferred=ReadOptions(data.text_column, data.label_column),
        labeled_only=plan.settings.ignores_unlabeled,
        start_from=site.settings.start_from,
        earlier_hash=site.file_hashes.get("earlier_hash"),
        classes=tuple(plan.settings.auto.classes),
        has_ballots=any(source.has_ballots for source in data.sources),
    )
    example_gen = ExampleGen(
        reading, [TRAIN, EVAL] if has_eval_file else [TRAIN], site.data_hash, site.span
    )
    examples = example_gen.outputs["examples"]
    statistics_gen = make_statistics_gen(examples)
    statistics = statistics_gen.outputs["statistics"]
    schema_gen = make_schema_gen(statistics)
    schema = schema_gen.outputs["schema"]
    validator = make_example_validator(statistics, schema)
    transform = make_transform(examples, schema, plan.settings, plan.cleaner)
    stages = [example_gen, statistics_gen, schema_gen, validator, transform]
    rows = transform.outputs["transformed_examples"]
    if _encodes_on_beam(plan, site):
        stages.append(Encoder(rows, plan.settings, site.file_hashes.get("encoder_hash")))
        rows = stages[-1].outputs["encoded_examples"]

    config = stage_config(site.settings, plan.training.multi_label) | {**site.file_hashes}
    config["cleaner"] = plan.cleaner.as_json()
    config["workspace"] = site.workspace
    config["warnings"] = list(plan.warnings)
    tuner = None
    if request.tune:
        tuner = make_tuner(rows, transform, config)
        stages.append(tuner)
    # The Evaluator compares models without their rules, which the Pusher then adds.
    config = config | {"record": data.record, "keep_rules": False}
    trainer = make_trainer(rows, transform, config, tuner)
    model = trainer.outputs["model"]
    stages.append(trainer)

    served = posixpath.join(site.root, layout.MODEL), site.served_hash or ""
    checks: list[Any] = []
    if site.served_hash is not None:
        checks.append(DriftValidator(examples, model, *served, site.earlier_examples))
    blessing = None
    if plan.training.labeled or has_eval_file:
        compares = site.served_hash is not None and not request.replace
        held_out = HeldOutRows(examples, model, *(served if compares else ("", "")))
        checks += [held_out, Evaluator(held_out.outputs["rows"], model)]
        blessing = checks[-1].outputs["blessing"]
    policy = Policy(
        root=site.push_root,
        replace=request.replace,
        keep=request.keep,
        has_eval_file=has_eval_file,
        invocation=plan.invocation.model_dump(),
    )
    pusher = Pusher(model, blessing, policy)
    pusher.add_upstream_nodes(checks)  # They read the model that it replaces.
    stages += [*checks, pusher]

    return tfx.dsl.Pipeline(
        pipeline_name="ssvae",
        pipeline_root=posixpath.join(site.root, layout.ARTIFACTS),
        components=stages,
        beam_pipeline_args=with_a_runner(request.beam_args),
        **options,
    )


def _encodes_on_beam(plan: Plan, site: Site) -> bool:
    """With no workers to share it, the Trainer does better: it reads for as long as it has time."""
    settings = plan.settings
    is_mounted = site.settings.encoder != settings.encoder  # Beam's workers have no mount.
    return has_workers(plan.request.beam_args) and bool(settings.named_encoder) and not is_mounted
