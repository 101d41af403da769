import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, logit, softmax

from ssvae.models.confidence import Confidence

LOGITS = np.random.default_rng(0).normal(0, 3, (4000, 10))
CHANCES = softmax(LOGITS, axis=1)


def test_it_rescales_the_likeliest_class_and_keeps_the_order():
    found = softmax(Confidence(slope=0.3, lift=0.4).adjusted(tf.constant(LOGITS)), axis=1)
    np.testing.assert_allclose(found.max(axis=1), expit(0.3 * logit(CHANCES.max(axis=1)) + 0.4))
    np.testing.assert_array_equal(found.argsort(axis=1), CHANCES.argsort(axis=1))


@pytest.mark.parametrize(("slope", "lift"), [(1, 0), (0.5, 0.6)])
def test_it_finds_how_often_the_answers_are_right(slope, lift):
    rights = expit(slope * logit(CHANCES.max(axis=1)) + lift)
    is_wrong = np.random.default_rng(1).random(len(rights)) > rights
    expected = np.eye(10, dtype=bool)[(LOGITS.argmax(axis=1) + is_wrong) % 10]
    found = Confidence.fit(LOGITS, expected, unseen_share=0)
    assert (found.slope, found.lift) == pytest.approx((slope, lift), abs=0.08)
