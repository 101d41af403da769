"""Tuner: the search of `ssvae tune`, on Transform's token ids."""

import hashlib
from typing import Any

from tfx import v1 as tfx

from ssvae.base.temporary import folder_until_exit
from ssvae.settings.presets import make_settings
from ssvae.tuning.tuner import TextTuner
from ssvae_tfx.components.corpus import read_corpus, summarize
from ssvae_tfx.components.locations import mounted
from ssvae_tfx.components.splits import TRAIN
from ssvae_tfx.components.trainer import progress_stream, workspace_of


def make_tuner(
    examples: tfx.types.BaseChannel, transform: tfx.components.Transform, config: dict[str, Any]
) -> tfx.components.Tuner:
    """The settings in `config` are unresolved, since the search leaves alone what the user set."""
    return tfx.components.Tuner(
        examples=examples,
        transform_graph=transform.outputs["transform_graph"],
        tuner_fn="ssvae_tfx.tuner_fn",
        custom_config=config,
        eval_args=tfx.proto.EvalArgs(splits=[TRAIN]),
    )


def tuner_fn(fn_args: tfx.components.FnArgs) -> tfx.components.TunerFnResult:
    """Searches on the output of `preprocessing_fn`. `custom_config` is as for `run_fn`."""
    config = fn_args.custom_config
    scratch = folder_until_exit()  # The search begins after this function returns.
    corpus = read_corpus(fn_args, scratch)
    settings = make_settings(config["settings"])
    # TFX's working folder is new each time, so a search there could not resume.
    folder = workspace_of(fn_args) or mounted(fn_args.working_dir)
    search = hashlib.sha256(ascii((fn_args.train_files, config)).encode()).hexdigest()[:12]
    trials = folder / "trials" / search
    tuner = TextTuner(corpus, summarize(corpus), settings, trials, progress_stream())
    return tfx.components.TunerFnResult(tuner, {})
