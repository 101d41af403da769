"""TensorFlow's threads do not survive a fork, so a child that used it would wait for ever."""

import os
import sys

_started_before_fork = False


def _note_fork() -> None:
    global _started_before_fork
    context = sys.modules.get("tensorflow.python.eager.context")
    current = context and context.context_safe()
    _started_before_fork = bool(current and current._initialized)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def check_not_forked() -> None:
    if _started_before_fork:
        raise RuntimeError(
            "this process was forked after TensorFlow had started, and would hang. Use "
            'multiprocessing.get_context("spawn"), or load the model only after the fork, as '
            "gunicorn does without --preload"
        )
