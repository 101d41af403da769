import numpy as np
import pytest

from ssvae.models.network_kinds import build_network_model
from ssvae.training.calibration import calibrate, fit_temperature
from ssvae.training.labeled_rows import LabeledRows
from ssvae.training.validation import Watch


@pytest.mark.parametrize(("factor", "expected"), [(3, 3), (1, 1), (0.5, 1)])
def test_the_temperature_undoes_logits_that_are_too_large(factor, expected):
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(4000, 3))
    labels = np.argmax(logits + random.gumbel(size=logits.shape), axis=1)
    assert fit_temperature(factor * logits, labels) == pytest.approx(expected, rel=0.08)


def test_twenty_sure_and_right_answers_give_laplaces_rule_of_succession():
    labels = np.arange(20) % 2
    odds = np.exp(15 / fit_temperature(15 * np.eye(2)[labels], labels))
    assert odds / (1 + odds) == pytest.approx(21 / 22, abs=1e-4)


def test_a_network_that_is_sure_and_often_wrong_ends_less_sure(ssvae_model, make_corpus):
    model = build_network_model(ssvae_model.basis)
    model.network.set_weights(ssvae_model.network.get_weights())
    for weight in model.last_layer:
        weight.assign(weight * ssvae_model.record.run.temperature)
    texts, names, _ = zip(*make_corpus(300, 0, seed=1), strict=True)
    labels = np.array([model.classes.index(name) for name in names])
    labels[:90] = (labels[:90] + 1) % 3
    watch = Watch(model, LabeledRows(token_ids := model.tokenizer(np.array(texts)), labels))
    before = watch.held_out = model.predict_ids(token_ids)
    calibrate(watch)
    after = model.predict_ids(token_ids)
    assert before.confidence.mean() > 0.9 and after.confidence.mean() == pytest.approx(
        0.7, abs=0.08
    )
    np.testing.assert_array_equal(after.chosen, before.chosen)
    np.testing.assert_allclose(watch.held_out.probabilities, after.probabilities, atol=1e-4)
