"""Several devices, several workers and mixed precision, as far as a CPU can show them."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import keras
import numpy as np
import pytest
import tensorflow as tf
import tomli_w

from keras_models import conditional_lstm_cells, hoisted_lstm
from ssvae.data.examples import DataSummary
from ssvae.evaluation.scoring import evaluate
from ssvae.models.networks import build_network
from ssvae.settings.presets import make_settings
from ssvae.settings.sizing import resolve
from ssvae.storage.folder import load_model
from ssvae.training.stepper import Stepper
from ssvae.training.working_copy import training_scope

from . import replica_worker

STANDARD_LAYERS = keras.layers.LSTM, keras.layers.GRU


@pytest.fixture(scope="module", autouse=True)
def _no_grappler():
    optimizer = tf.config.optimizer
    before = optimizer.get_experimental_options().get("disable_meta_optimizer", False)
    optimizer.set_experimental_options(replica_worker.NO_GRAPPLER)
    yield
    optimizer.set_experimental_options({"disable_meta_optimizer": before})


def assert_same_step_as_alone(name, outputs):
    alone = replica_worker.one_step(name, tf.distribute.get_strategy())
    for output in outputs:
        np.testing.assert_allclose(json.loads(output.splitlines()[0]), alone, rtol=1e-3, atol=1e-4)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_two_devices_share_a_step():
    output = subprocess.check_output([sys.executable, replica_worker.__file__], timeout=600)
    assert_same_step_as_alone("ssvae", [output])


def test_two_workers_share_a_step_and_learn_in_mixed_precision_until_the_chiefs_time_is_up(
    tmp_path, tiny_settings, make_corpus, write_examples
):
    write_examples(tmp_path / "a.jsonl", make_corpus())
    tiny_settings["training"]["mixed_precision"] = True
    (tmp_path / "a.toml").write_text(tomli_w.dumps(tiny_settings))
    command = [sys.executable, replica_worker.__file__, "train", "a.jsonl", "--config=a.toml"]
    command += ["--model=nvdm", "--epochs=100000", "--minutes=1"]
    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
    with ExitStack() as stack:
        processes = []
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            options = {
                "cwd": tmp_path,
                "env": os.environ | {"TF_CONFIG": config},
                "stdout": subprocess.PIPE,
            }
            processes.append(subprocess.Popen([*command, f"--out=model{index}"], **options))
            stack.callback(processes[-1].kill)
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert_same_step_as_alone("nvdm", outputs)
    assert [path.name for path in tmp_path.glob("model*")] == ["model0"]
    model = load_model(tmp_path / "model0")
    assert model.record.run.stopped == "time"
    assert evaluate(model, make_corpus(30, 0, seed=1))["error"] < 0.1


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    for module in (hoisted_lstm, conditional_lstm_cells):
        monkeypatch.setattr(module, "runs_own_loops", lambda: False)
    monkeypatch.setattr("ssvae.training.devices.half_precision", lambda: "float16")


@pytest.fixture
def plain_descent(monkeypatch):
    monkeypatch.setattr(
        "ssvae.training.stepper.FusedAdam", lambda *_, **__: keras.optimizers.SGD(0.01)
    )


@pytest.fixture
def loops(monkeypatch):
    """How Keras's own recurrent layers have been called."""
    calls = set()
    for kind in STANDARD_LAYERS:

        def spy(layer, sequences, initial_state, mask, training=False, loop=kind.inner_loop):
            cell = layer.cell
            activations = cell.activation.__name__, cell.recurrent_activation.__name__
            calls.add((type(layer), mask, layer.use_cudnn, activations, cell.recurrent_dropout))
            return loop(layer, sequences, initial_state, mask, training)

        monkeypatch.setattr(kind, "inner_loop", spy)
    return calls


def settings_of(mixed: bool):
    choices = {"model": "ssvae", "preset": "sparse", "training": {"mixed_precision": mixed}}
    sizes = (
        replica_worker.SMALL
        | replica_worker.NO_DROPOUT
        | {"estimator": "exact", "negatives": 5, "label_bias": True}
    )
    return resolve(make_settings(choices, {"ssvae": sizes}), DataSummary.of("abc"))


def mixed_stepper():
    with training_scope(settings := settings_of(True)):
        network = build_network(settings, 8, 3, False)
    dataset = tf.data.Dataset.from_tensors((replica_worker.TOKEN_IDS, replica_worker.LABELS))
    return Stepper(network, settings, dataset), iter(dataset.repeat())


def gap_to_a_plain_step(mixed: Stepper, rows) -> float:
    plain = build_network(settings_of(False), 8, 3, False)
    start = plain.get_weights()
    mixed.step(rows, 0.0)
    plain.optimizer = keras.optimizers.SGD(float(mixed.network.optimizer.learning_rate))
    plain.train_step(next(rows))
    exact, rounded = (
        np.concatenate(
            [np.ravel(new - old) for new, old in zip(each.get_weights(), start, strict=True)]
        )
        for each in (plain, mixed.network)
    )
    return np.linalg.norm(rounded - exact) / np.linalg.norm(exact)


def test_mixed_precision_on_a_cpu_takes_nearly_the_same_step_in_bfloat16(plain_descent):
    mixed, rows = mixed_stepper()
    assert mixed.network.decoder.rnn.compute_dtype == "bfloat16"
    assert 0 < gap_to_a_plain_step(mixed, rows) < 0.05


def test_as_on_a_gpu_no_mask_reaches_cudnn_and_a_step_that_overflows_is_skipped(
    as_on_a_gpu, plain_descent, loops
):
    mixed, rows = mixed_stepper()
    # cuDNN can run these. It fails on a row that its mask calls empty, and the batch has one.
    assert loops == {(kind, None, "auto", ("tanh", "sigmoid"), 0) for kind in STANDARD_LAYERS}
    assert mixed.network.decoder.rnn.compute_dtype == "float16"
    start, scale = mixed.network.get_weights(), mixed.network.optimizer.dynamic_scale
    state = mixed.state()
    scale.assign(2.0**30)
    mixed.step(rows, 0.0)
    np.testing.assert_equal(mixed.network.get_weights(), start)
    assert scale.numpy() == 2.0**29

    mixed.restore(state)
    scale.assign(256.0)
    assert gap_to_a_plain_step(mixed, rows) < 0.02
