"""Each weight's gradient in bfloat16, on enough words for a careless sum to stall."""

import keras
import numpy as np
import pytest

from keras_models.language_model import LanguageModel

from .tiny import CLASSES, VOCABULARY, loss_and_gradients, make_ssvae, randomise

TOKEN_IDS = np.random.default_rng(0).integers(4, VOCABULARY, (16, 128), "int32")
LABELS = [CLASSES - 1] * 8 + [-1] * 8


def language_model():
    model = make_ssvae()
    model = LanguageModel(model.embedding, model.classifier.rnn, negatives=0)
    model.build(None)
    return randomise(model)


MODELS = {
    "lstm": lambda: make_ssvae(pooling="mean"),
    "attention": lambda: make_ssvae("attention", "clstm1", pooling="mean"),
    "sampled softmax": lambda: make_ssvae(pooling="mean", negatives=6, label_bias=True),
    "pre-training": language_model,
}


@pytest.mark.parametrize("name", MODELS)
def test_every_gradient_is_near_that_of_float32(name, fixed_noise):
    plain = MODELS[name]()
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        mixed = MODELS[name]()
    finally:
        keras.config.set_dtype_policy("float32")
    exact, rounded = (loss_and_gradients(each, TOKEN_IDS, LABELS)[1] for each in (plain, mixed))
    gaps = {
        weight.path: np.linalg.norm(theirs - ours) / np.linalg.norm(theirs)
        for weight, theirs, ours in zip(plain.trainable_weights, exact, rounded, strict=True)
    }
    assert 0 < max(gaps.values()) < 0.15, gaps
