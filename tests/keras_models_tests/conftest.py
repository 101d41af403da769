import keras
import pytest
from keras import ops

from .tiny import NOISE


@pytest.fixture
def fixed_noise(monkeypatch):
    """Row i of a batch gets `NOISE[i]` as the noise in its z."""
    monkeypatch.setattr(
        keras.random, "normal", lambda shape, **_: ops.convert_to_tensor(NOISE)[: shape[0]]
    )
