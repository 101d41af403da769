"""Where a network trains: a CPU, one GPU or several, or several workers."""

import time
from collections.abc import Callable
from functools import cache

import tensorflow as tf

from ssvae.base.cluster import place
from ssvae.base.wording import counted


@cache
def strategy() -> tf.distribute.Strategy:
    """With several workers, this must be called before TensorFlow runs anything."""
    if place().workers > 1:
        return tf.distribute.MultiWorkerMirroredStrategy()
    if len(tf.config.get_visible_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def describe() -> str:
    gpus, workers = tf.config.get_visible_devices("GPU"), place().workers
    here = "the CPU"
    if gpus:
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        here = f"{counted(len(gpus), 'GPU')} ({name})"
    return here + (f", as one of {workers} workers" if workers > 1 else "")


def half_precision() -> str:
    """A CPU has fast products only in bfloat16, and an older GPU only in float16."""
    return "float16" if tf.config.get_visible_devices("GPU") else "bfloat16"


def agreed(value: float) -> float:
    """The chief's value. Every worker must ask at the same point, and waits for the others."""
    if place().workers == 1:
        return value
    return float(_from_chief()(tf.constant(value, tf.float64)))


def now() -> float:
    """The chief's clock. By their own, workers would stop at different steps, and hang."""
    return agreed(time.monotonic())


@cache
def _from_chief() -> Callable[[tf.Tensor], tf.Tensor]:
    def first_replicas(value: tf.Tensor) -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        return context.all_reduce("SUM", tf.where(context.replica_id_in_sync_group == 0, value, 0))

    def run(value: tf.Tensor) -> tf.Tensor:
        return strategy().experimental_local_results(strategy().run(first_replicas, (value,)))[0]

    return tf.function(run, autograph=False)
