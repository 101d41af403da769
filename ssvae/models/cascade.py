"""`--fast`: the student answers where it is sure, and the full model answers the rest."""

import numpy as np

from ssvae.models.predictions import Predictions

# Of all answers. Those that change were near a tie, so the accuracy falls by far less.
MAX_CHANGED = 0.01
NEVER = 2.0  # No confidence reaches this.


def agreeing_cut_off(student: Predictions, full: Predictions) -> float:
    """The lowest confidence from which the student may answer. No labels are needed.

    The student must not have learnt these texts. One change more than were seen is allowed for,
    so that a few texts give a high cut-off.
    """
    order = np.argsort(-student.confidence, kind="stable")
    changed = (student.guesses != full.guesses).any(axis=1)[order]
    allowed = order[np.cumsum(changed) + 1 <= MAX_CHANGED * (len(order) + 1)]
    if not len(allowed):
        return NEVER
    # Just above the last that is allowed, since others may tie with it.
    return float(np.nextafter(np.float32(student.confidence[allowed[-1]]), np.float32(NEVER)))


def cascaded(student: Predictions, full: Predictions, cut_off: float) -> Predictions:
    is_sure = student.confidence >= np.float32(cut_off)
    return Predictions._make(
        None if first is None or other is None else np.where(is_sure, first.T, other.T).T
        for first, other in zip(student, full, strict=True)
    )
