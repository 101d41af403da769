"""One more base model: a small encoder, trained end to end on SSVAE's objective.

It is too slow to fit for each fold. So it never sees the first, and from here on that fold alone
weighs the base models and gives the estimate.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.choice import encoder_to_fine_tune
from ssvae.features.encoder.download import DownloadError
from ssvae.features.encoder.engines import fastest_engine
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.record import FineTuningRecord
from ssvae.settings.tree import resolved
from ssvae.training.auto.cross_fit import CrossFit, Scores
from ssvae.training.auto.encoder_training import (
    MAX_POOL_PASSES,
    UNLABELED_A_LABELED,
    EncoderTraining,
)
from ssvae.training.auto.pool import texts_at
from ssvae.training.auto.stacking import FINE_TUNED, Base, Stack
from ssvae.training.checkpoints import FINE_TUNING
from ssvae.training.devices import agreed, now
from ssvae.training.encoder_choice import obtain, warn
from ssvae.training.schedule import part_way

# `"auto"` wants enough labels for one fold to give the estimate, and errors left to mend.
MIN_LABELS, MIN_ERROR = 600, 0.15
# With more labels a class, the encoder catches up with the stack, which then has nothing to teach.
FEW_LABELS_A_CLASS, UNLABELED_TEXTS = 50, 4800
# What training on a text costs, in readings of it in int8.
READINGS_A_STEP = 9
DEFAULT_WEIGHT = 2.0
FINE_TUNING_AT_MOST = 0.8  # of the time that is left


class FineTuned(NamedTuple):
    stack: Stack  # with the new base model, and the first fold alone
    encoder: TextEncoder
    record: FineTuningRecord
    supervised: Base  # the same model, before the unlabelled term


def fine_tune(cross_fit: CrossFit, stack: Stack, frozen: CachedEncoder) -> FineTuned | None:
    """None where it is not asked for, or would not pay."""
    context, settings = stack.context, stack.context.settings
    name, cost = encoder_to_fine_tune(resolved(settings.named_encoder))
    labeled = context.task.corpus.clean_labeled_texts
    if not (settings.auto.fine_tune and len(context.scored)):
        return None
    is_asked = settings.auto.fine_tune is True or FINE_TUNING in context.checkpoints.found
    if not (is_asked or _pays(stack, frozen, cost)):
        return None
    started = now()
    try:
        obtain(name, settings, f"Fine-tuning {name}.", context.stream)
    except DownloadError as error:
        if is_asked:
            raise
        warn(f"Going on without fine-tuning, which may cost accuracy: {error}", context.stream)
        return None
    # A slow download must not use up the minutes.
    stack = replace(stack, context=replace(context, deadline=context.deadline + now() - started))
    prefix = settings.auto.prefix if name == settings.named_encoder else None
    encoder, stack = TextEncoder.pretrained(name, prefix), stack.on_first_fold()
    positions = context.pool.positions[: stack.pool_rows]
    texts = labeled + texts_at(resolved(context.task.corpus.unlabeled_texts), positions)
    split = cross_fit.split(0, stack.pool_rows)
    deadline = part_way(stack.context.deadline, FINE_TUNING_AT_MOST)
    training = EncoderTraining(encoder, texts, split, stack, _unlabeled_texts(stack), deadline)
    record = FineTuningRecord(encoder=name, epochs=training.fit_labels())
    if record.epochs < 1:
        warn("Going on without fine-tuning, which needs more --minutes.", context.stream)
        return None

    def read() -> tuple[np.ndarray, Base]:
        vectors, linear = (
            fastest_engine(encoder, settings.auto.int8)(texts)[:, -1],
            training.linear(),
        )
        scores = vectors @ linear.kernel + linear.bias
        of_pool = np.stack([scores[len(labeled) :]] * 2)
        scores = Scores(scores[stack.context.folds.scored], of_pool, linear)
        return vectors, Base(FINE_TUNED, scores, DEFAULT_WEIGHT)

    vectors, supervised = read()
    record.unlabeled = training.fit_term(vectors)
    base = read()[1] if record.unlabeled else supervised
    stack = stack.with_base(FINE_TUNED, base, 1 - context.task.inherited_share)
    return FineTuned(stack, encoder, record, supervised)


def _pays(stack: Stack, frozen: CachedEncoder, cost: float) -> bool:
    """`cost` is that of the encoder to train, beside `frozen`'s."""
    context, labels = stack.context, len(stack.context.y)
    if context.multi_label or labels < MIN_LABELS:
        return False
    if np.mean(stack.held_out.argmax(axis=1) != context.scored.argmax(axis=1)) < MIN_ERROR:
        return False
    unlabeled = min(_unlabeled_texts(stack), MAX_POOL_PASSES * stack.pool_rows)
    trained = (labels - len(context.folds.held_out[0])) * context.settings.auto.fine_tuning.epochs
    trained += unlabeled + unlabeled // UNLABELED_A_LABELED
    readings = (
        READINGS_A_STEP * trained + labels + (labels + stack.pool_rows) * (1 + (unlabeled > 0))
    )
    seconds = readings * cost * frozen.seconds_a_text(context.task.corpus.clean_labeled_texts)
    return now() + agreed(seconds) < part_way(context.deadline, FINE_TUNING_AT_MOST)


def _unlabeled_texts(stack: Stack) -> int:
    settings, (labels, classes) = stack.context.settings.auto, stack.context.y.shape
    if (chosen := settings.fine_tuning.unlabeled_texts) is None:
        chosen = UNLABELED_TEXTS * (labels < FEW_LABELS_A_CLASS * classes)
    return chosen * settings.unlabeled_term
