"""Run in processes of its own, since TensorFlow's devices are fixed once it starts."""

import itertools
import json
import sys
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

from ssvae.base.cluster import place
from ssvae.cli import main
from ssvae.data.examples import DataSummary
from ssvae.models.networks import build_network
from ssvae.settings.presets import make_settings
from ssvae.settings.sizing import resolve
from ssvae.training import devices
from ssvae.training.stepper import Stepper

# Dealt alternately, one replica gets three labels and the other none, and they differ in size.
TOKEN_IDS = np.random.default_rng(0).integers(4, 12, (5, 6)).astype("int32") * (
    np.arange(6) < [[6], [2], [0], [4], [3]]
)
LABELS = np.array([0, -1, 2, -1, 1], "int32")
# Optimising these graphs takes longer than running them.
NO_GRAPPLER = {"disable_meta_optimizer": True}
SECONDS_A_TICK = 0.5
SMALL = {"embedding_dim": 4, "units": 4, "latent_dim": 2, "negatives": 0}
NO_DROPOUT = {"dropout": 0, "word_dropout": 0}
CASES = {
    "ssvae": {"ssvae": SMALL | NO_DROPOUT | {"batch_norm": True}, "training": {"clip_norm": 1}},
    "nvdm": {"nvdm": NO_DROPOUT | {"hidden_units": 4, "latent_dim": 2, "classifier_units": 4}},
}


def one_step(name: str, strategy: tf.distribute.Strategy) -> list[float]:
    """The losses, and how far each weight moves under plain gradient descent."""
    multi_label = name == "nvdm"
    settings = resolve(make_settings({"model": name}, CASES[name]), DataSummary.of("abc"))
    batch = TOKEN_IDS, LABELS
    if multi_label:
        counts = np.pad(TOKEN_IDS, [(0, 0), (0, 2)]).astype("float32")
        batch = counts, np.where(LABELS[:, None] < 0, -1, np.eye(3, dtype="int32")[LABELS])
    with strategy.scope():
        network = build_network(settings, 8, 3, multi_label)
    network.labeled_share = 0.3
    for weight in network.trainable_weights:
        weight.assign(0.5 * np.random.default_rng(1).standard_normal(weight.shape))
    dataset, before = tf.data.Dataset.from_tensors(batch), network.get_weights()
    with (
        mock.patch.object(devices, "strategy", lambda: strategy),
        mock.patch.object(keras.random, "normal", lambda shape, **_: tf.fill(shape, 0.7)),
        # Adam would hide a gradient of the wrong size.
        mock.patch("ssvae.training.stepper.FusedAdam", lambda *_, **__: keras.optimizers.SGD(0.01)),
    ):
        stepper = Stepper(network, settings, dataset)
    stepper.step(iter(dataset), 0.0)
    moves = [np.ravel(new - old) for new, old in zip(network.get_weights(), before, strict=True)]
    return [*stepper.collect_losses().values(), *(100 * np.concatenate(moves)).tolist()]


if __name__ == "__main__":
    tf.config.optimizer.set_experimental_options(NO_GRAPPLER)
    if place().workers == 1:
        (cpu,) = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        print(json.dumps(one_step("ssvae", tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]))))
        sys.exit()
    print(json.dumps(one_step("nvdm", devices.strategy())), flush=True)
    # The chief's clock ticks at each look. By its own, the other worker would never stop.
    ticks = itertools.count(step=SECONDS_A_TICK * place().is_chief)
    devices.time = mock.Mock(monotonic=lambda: float(next(ticks)))
    with mock.patch("ssvae.report.training_report", lambda _: ""):
        sys.exit(main(sys.argv[1:]))
