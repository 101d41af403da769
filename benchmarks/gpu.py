"""Checks a GPU's results against a CPU's, and times it beside PyTorch. See docs/gpu.md.

It needs only `keras_models`, so it runs on either of Keras's backends, TensorFlow or JAX.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import keras
import numpy as np
from keras import ops

from keras_models import SSVAE, RecurrentClassifier, SequenceDecoder, SequenceEncoder
from keras_models.backend import ON_TENSORFLOW, tf
from keras_models.candidates import Candidates
from keras_models.conditional_lstm_cells import with_labels
from keras_models.hoisted_lstm import states_of
from keras_models.sentence_encoder import SentenceEncoder
from keras_models.tokens import RESERVED_TOKENS, Tensor, as_float32
from keras_models.word_softmax import WordSoftmax

# A GPU's float32 products are TF32's, which has the 10 bits of float16.
MAX_ERRORS = {"float32": 0.005, "mixed_float16": 0.02}
CELLS = ("vanilla", "clstm1", "clstm2")
ENCODERS = {"MiniLM": (384, 6, 1536), "MPNet": (768, 12, 3072)}  # width, depth, inner width
VOCABULARY, HEADS, ENCODER_LENGTH = 20_000, 12, 128
TOKENS_A_BATCH = (512, 2048, 8192, 32_768, 131_072)
# The preset `paper`, with two classes.
EMBEDDING, UNITS, LATENT, NEGATIVES, LENGTH = 300, 512, 50, 1024, 400
LABELS = np.array([0, 1] * 16 + [-1] * 48, "int32")
CANDIDATES = Candidates(np.r_[:32, np.repeat(np.r_[32:80], 2)], np.arange(128) % 2)
ROUNDS = 15


def compiled(
    function: Callable[..., Tensor], layer: keras.Layer, slopes: bool
) -> Callable[..., Any]:
    """With `slopes`, it returns the gradients of the layer's weights after the function's value."""
    if ON_TENSORFLOW:

        def taped(*inputs: Tensor) -> list[Tensor]:
            with tf.GradientTape() as tape:
                value = function(*inputs)
            sources = [weight.value for weight in layer.trainable_weights]
            return [value, *map(tf.convert_to_tensor, tape.gradient(value, sources, None, "zero"))]

        return tf.function(taped if slopes else function, autograph=False)
    import jax

    groups = layer.trainable_variables, layer.non_trainable_variables

    def pure(trained: list[Tensor], others: list[Tensor], *inputs: Tensor) -> Tensor:
        values = zip([*groups[0], *groups[1]], [*trained, *others], strict=True)
        # The labels are constants, and decide how many rows are decoded.
        with keras.StatelessScope(values), jax.ensure_compile_time_eval():
            return function(*inputs)

    def both(*inputs: Any) -> list[Tensor]:
        return keras.tree.flatten(jax.value_and_grad(pure)(*inputs))

    values = ([each.value for each in group] for group in groups)
    return partial(jax.jit(both if slopes else pure), *values)


def randomised(layer: keras.Layer) -> Any:
    """The same weights on every backend."""
    random = np.random.default_rng(0)
    for weight in layer.trainable_weights or layer.weights:
        noise = 0.05 * random.standard_normal(weight.shape, "float32")
        weight.assign(noise + (weight.name == "gamma"))
    return layer


def make_ssvae(cell: str, words: int, shrink: int = 1, dropout: float = 0.5) -> SSVAE:
    shared: dict[str, Any] = {"class_count": 2, "units": UNITS // shrink, "batch_norm": True}
    model = SSVAE(
        keras.layers.Embedding(words, EMBEDDING // shrink),
        RecurrentClassifier(pooling="last", dropout=dropout, **shared),
        SequenceEncoder(latent_dim=LATENT, pooling="last", dropout=dropout, **shared),
        SequenceDecoder(
            words,
            latent_dim=LATENT,
            cell=cell,
            negatives=NEGATIVES // shrink,
            word_dropout=dropout,
            **shared,
        ),
        dropout=dropout,
    )
    model.build(None)
    return randomised(model)


def make_encoder(name: str) -> SentenceEncoder:
    width, depth, inner_width = ENCODERS[name]
    sizes = VOCABULARY, ENCODER_LENGTH, width, depth, HEADS, inner_width
    return randomised(SentenceEncoder(*sizes, 1e-12, "mean", True, name == "MPNet"))


def token_ids(rows: int, length: int, words: int = VOCABULARY) -> np.ndarray:
    """Each text fills between half of its row and all of it."""
    random = np.random.default_rng(1)
    real = np.arange(length) < random.integers(length // 2, length + 1, (rows, 1))
    return random.integers(RESERVED_TOKENS, words, (rows, length), "int32") * real


def objective(model: SSVAE) -> Callable[..., Any]:
    return compiled(lambda ids: model.objective(ids, LABELS, True)["loss"], model, slopes=True)


def encoding(encoder: SentenceEncoder) -> Callable[..., Any]:
    return compiled(lambda ids: encoder(ids, ids > 0), encoder, slopes=False)


def results() -> Iterator[tuple[str, np.ndarray]]:
    """Backends draw different random numbers, so z's noise and the negatives are fixed."""
    noise = np.random.default_rng(2).standard_normal((len(LABELS), LATENT), "float32")
    with (
        patch("keras.random.normal", lambda *_, **__: ops.convert_to_tensor(noise)),
        patch.object(WordSoftmax, "draw_negatives", lambda self: 3 * ops.arange(self.negatives)),
    ):
        for cell in CELLS:
            model = make_ssvae(cell, 1000, shrink=4, dropout=0.0)
            loss, *slopes = objective(model)(token_ids(len(LABELS), 50, 1000))
            yield f"{cell} loss", np.asarray(loss)
            slope_of = dict(zip(map(id, model.trainable_weights), slopes, strict=True))
            for part in ("classifier", "encoder", "decoder"):
                own = [
                    np.ravel(slope_of[id(each)]) for each in getattr(model, part).trainable_weights
                ]
                yield f"{cell} {part} gradient", np.concatenate(own)
    for name in ENCODERS:
        yield f"{name} vectors", np.asarray(encoding(make_encoder(name))(token_ids(4, 32)))


def check(path: Path) -> bool:
    expected, passed = np.load(path), True
    for policy, limit in MAX_ERRORS.items():
        keras.config.set_dtype_policy(policy)
        for name, found in results():
            error = np.linalg.norm(found - expected[name]) / np.linalg.norm(expected[name])
            passed &= (right := bool(error < limit))
            print(f"{policy:14} {name:28} {error:8.1e} {'ok' if right else 'WRONG'}", flush=True)
    return passed


def milliseconds(work: Callable[..., Any], *inputs: Any) -> float:
    """The median, until the first of the results has reached the host."""
    times = []
    for _ in range(3 + ROUNDS):
        started = time.perf_counter()
        np.asarray(keras.tree.flatten(work(*inputs))[0])
        if ON_TENSORFLOW:
            tf.test.experimental.sync_devices()
        times.append(time.perf_counter() - started)
    return 1000 * float(np.median(times[3:]))


def three_lstms(model: SSVAE, plain: bool) -> Callable[..., Any]:
    """With `plain`, the decoder's cell runs in Keras's loop, as it does outside training."""

    def total(ids: Tensor) -> Tensor:
        words, rnn = model.embedding(ids), model.decoder.rnn
        labels = ops.one_hot(CANDIDATES.labels, 2, dtype=rnn.compute_dtype)
        states = [states_of(part.rnn, words, True) for part in (model.classifier, model.encoder)]
        if plain:
            read = CANDIDATES.spread(words)
            states.append(rnn(with_labels(read, labels)))
        else:
            hidden = ops.zeros((len(CANDIDATES.texts), UNITS), rnn.compute_dtype)
            texts = ops.cast(CANDIDATES.texts, "int32")
            states.append(rnn.cell.hoisted_states(words, labels, hidden, texts))
        return sum(ops.sum(as_float32(each)) for each in states)

    return compiled(total, model, slopes=True)


def bare_lstms(dtype: Any) -> Callable[[], Any]:
    import torch

    options = {"device": "cuda", "dtype": dtype}
    pairs = [
        (
            torch.nn.LSTM(EMBEDDING, UNITS, **options),
            torch.randn(LENGTH, rows, EMBEDDING, requires_grad=True, **options),
        )
        for rows in (len(LABELS), len(LABELS), len(CANDIDATES.texts))
    ]

    def work() -> float:
        total: Any = sum(lstm(words)[0].float().sum() for lstm, words in pairs)
        total.backward()
        return total.item()

    return work


def time_ssvae(policy: str, dtype: Any) -> None:
    bare = milliseconds(bare_lstms(dtype))
    print(f"{policy:14} three bare LSTMs {bare:7.1f} ms", flush=True)
    for cell in CELLS:
        model, ids = make_ssvae(cell, VOCABULARY), token_ids(len(LABELS), LENGTH)
        works = {
            "three LSTMs": three_lstms(model, plain=False),
            "with Keras's loop": three_lstms(model, plain=True),
            "whole objective": objective(model),
        }
        times = (f"{name} {milliseconds(work, ids) / bare:.1f}x" for name, work in works.items())
        print(f"{policy:14} {cell:8}", *times, sep="  ", flush=True)


def peer_encoding(name: str, dtype: Any) -> Callable[[np.ndarray], Any]:
    import torch
    import transformers

    width, depth, inner_width = ENCODERS[name]
    config = transformers.AutoConfig.for_model(
        "mpnet" if name == "MPNet" else "bert",
        hidden_size=width,
        num_hidden_layers=depth,
        num_attention_heads=HEADS,
        intermediate_size=inner_width,
    )
    model = transformers.AutoModel.from_config(config).to("cuda", dtype).eval()

    def encode(ids: np.ndarray) -> Any:
        with torch.inference_mode():
            mask = (given := torch.from_numpy(ids).cuda()) > 0
            sums = (model(given, attention_mask=mask)[0].float() * mask[:, :, None]).sum(1)
            return torch.nn.functional.normalize(sums).cpu().numpy()

    return encode


def time_encoders(policy: str, dtype: Any) -> None:
    for name in ENCODERS:
        works = {"ours": encoding(make_encoder(name)), "transformers": peer_encoding(name, dtype)}
        for tokens in TOKENS_A_BATCH:
            ids = token_ids(tokens // ENCODER_LENGTH, ENCODER_LENGTH)
            rates = (
                f"{who} {1000 * len(ids) / milliseconds(work, ids):7.0f} texts/s"
                for who, work in works.items()
            )
            print(f"{policy:14} {name:6} {tokens:6} tokens", *rates, sep="  ", flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("task", choices=("save", "check", "ssvae", "encoders"))
    parser.add_argument("--reference", type=Path, default="cpu.npz", help="to save, or check with")
    args = parser.parse_args(argv)
    if args.task == "save":
        np.savez(args.reference, **dict(results()))  # type: ignore[arg-type]
    elif args.task == "check":
        parser.exit(0 if check(args.reference) else 1)
    else:
        import torch

        if not torch.cuda.is_available():
            parser.error("PyTorch sees no GPU")
        torch.set_float32_matmul_precision("high")  # TF32, as JAX and TensorFlow have it
        print(torch.cuda.get_device_name(), "with Keras on", keras.backend.backend())
        for policy, dtype in zip(MAX_ERRORS, (torch.float32, torch.float16), strict=True):
            keras.config.set_dtype_policy(policy)
            (time_ssvae if args.task == "ssvae" else time_encoders)(policy, dtype)


if __name__ == "__main__":
    main()
