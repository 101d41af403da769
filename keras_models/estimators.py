"""Estimators of the classifier's gradient on an unlabelled text (eqs. 21 and 25).

Each one `propose`s the labels to decode, `(texts, k)`. Given their rewards it then returns:

- `weights`, `(texts, k)`, such that `Σ weights · f(label)` estimates `E_q[f]`;
- a `surrogate`, `(texts,)`, whose gradient estimates that of `E_q[reward]` with respect to q.
"""

from typing import Any

import keras
from keras import ops

from keras_models import replicas
from keras_models.candidates import every_label
from keras_models.tokens import Tensor


class _Estimator(keras.layers.Layer):
    def __init__(self, **kwargs: Any) -> None:
        # Rewards are large, and only their small differences matter.
        super().__init__(**{"dtype": "float32", **kwargs})


@keras.saving.register_keras_serializable("ssvae")
class Enumeration(_Estimator):
    """The exact sum over all labels."""

    def propose(self, log_q: Tensor) -> Tensor:
        return every_label(log_q, log_q.shape[-1])

    def call(
        self, log_q: Tensor, labels: Tensor, rewards: Tensor, scale: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        q = ops.exp(log_q)
        # A shift leaves the gradient as it is, and spares float32 a large common term.
        rewards = rewards - ops.max(rewards, axis=1, keepdims=True, initial=float("-inf"))
        return q, ops.sum(q * rewards, axis=1)


class _Sampling(_Estimator):
    """REINFORCE (eq. 25), with the baseline that a subclass gives."""

    def __init__(self, samples: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.samples = samples
        self.seed_generator = keras.random.SeedGenerator()

    def propose(self, log_q: Tensor) -> Tensor:
        return keras.random.categorical(log_q, self.samples, seed=self.seed_generator)

    def baseline(self, rewards: Tensor, scale: Tensor, training: bool) -> Tensor:
        raise NotImplementedError

    def call(
        self, log_q: Tensor, labels: Tensor, rewards: Tensor, scale: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        advantages = rewards - self.baseline(rewards, scale, training)
        surrogate = ops.mean(advantages * ops.take_along_axis(log_q, labels, axis=1), axis=1)
        return ops.ones_like(rewards) / self.samples, surrogate

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "samples": self.samples}


@keras.saving.register_keras_serializable("ssvae")
class MovingAverageSampling(_Sampling):
    """S1: the baseline is a moving average of earlier rewards (eq. 27).

    A reward grows with its text, so the average is of `reward / scale`, and is scaled back for
    each text. It is corrected for its start at zero, as Adam's moments are.
    """

    def __init__(self, samples: int = 1, smoothing: float = 0.99, **kwargs: Any) -> None:
        super().__init__(samples, **kwargs)
        self.smoothing = smoothing
        self.total = self.add_weight((), "zeros", trainable=False, name="total")
        self.mass = self.add_weight((), "zeros", trainable=False, name="mass")

    def baseline(self, rewards: Tensor, scale: Tensor, training: bool) -> Tensor:
        # Read before the update: a baseline that saw this batch would bias the gradient.
        average = ops.divide_no_nan(self.total, self.mass)
        if training:
            count = replicas.total(ops.ones_like(rewards))
            mean = replicas.mean(rewards / scale[:, None])
            rate = (1.0 - self.smoothing) * ops.minimum(count, 1.0)
            self.total.assign(self.total + rate * (mean - self.total))
            self.mass.assign(self.mass + rate * (1.0 - self.mass))
        return average * scale[:, None]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "smoothing": self.smoothing}


@keras.saving.register_keras_serializable("ssvae")
class LeaveOneOutSampling(_Sampling):
    """S2: a sample's baseline is the mean reward of the same text's other samples.

    The mean of all the samples, as the paper has it, would shrink the gradient by `(k - 1) / k`.
    """

    def __init__(self, samples: int = 2, **kwargs: Any) -> None:
        if samples < 2:
            raise ValueError(f"S2 needs at least 2 samples, not {samples}")
        super().__init__(samples, **kwargs)

    def baseline(self, rewards: Tensor, scale: Tensor, training: bool) -> Tensor:
        return (ops.sum(rewards, axis=1, keepdims=True) - rewards) / (self.samples - 1)
