"""A copy of the encoder, trained end to end, and the layers that the frozen one gives."""

import copy
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from conftest import TINY_BERT

from keras_models.encoder_ssvae import EncoderSSVAE
from ssvae import InputError, TextClassifier
from ssvae.data.examples import DataSummary
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae.models.model import as_tensor
from ssvae.runtime import Classifier
from ssvae.serving.export import export_version
from ssvae.serving.portable.export import export_portable
from ssvae.settings.presets import make_settings
from ssvae.settings.sizing import resolve
from ssvae.storage.folder import load_model, save_model
from ssvae.training.auto import encoder_training, fine_tuning
from ssvae.training.auto.cross_fit import Scores
from ssvae.training.auto.encoder_training import EncoderTraining
from ssvae.training.auto.inner_layers import on_layers
from ssvae.training.auto.ridge import Linear
from ssvae.training.auto.stacking import Stack
from ssvae.training.devices import now
from ssvae.training.routine import train_on_examples

from .. import encoder_reference


def train(examples, workspace):
    choices = {
        "encoder": str(TINY_BERT),
        "auto": {
            "fine_tune": True,
            "fine_tuning": {"learning_rate": 0.01, "epochs": 4},
            "head": {"rounds": 1},
        },
        "training": {"checkpoint_seconds": 0},
    }
    settings = resolve(make_settings(choices), DataSummary.of(each.label for each in examples))
    return train_on_examples(examples, settings, workspace=workspace)


@pytest.fixture(scope="module")
def run(make_corpus, tmp_path_factory):
    """The model, its training, and a checkpoint from the middle of the labels' epochs."""
    folder = tmp_path_factory.mktemp("fine_tuning")
    ids_of, halfway, trainings, compared = EncoderTraining._ids, [], [], []

    def watched(self, rows, step):
        trainings.append(self)
        if step == 9:
            halfway.append((folder / "fine-tuning.npz").read_bytes())
        return ids_of(self, rows, step)

    def predictions(stack, own=Stack.predictions.func):
        if stack.context.max_folds == 1:
            compared.append(stack.bases)
        return own(stack)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stack, "predictions", property(predictions))
        patch.setattr(EncoderTraining, "_ids", watched)
        patch.setattr(encoder_training, "STEPS_A_CHECKPOINT", 4)
        model = train(examples := make_corpus(), folder)
    return SimpleNamespace(
        model=model,
        examples=examples,
        halfway=halfway[0],
        folder=folder,
        training=trainings[0],
        compared=compared,
    )


def test_a_copys_blocks_learn_the_classes_and_nothing_else_moves(run, make_corpus):
    frozen, tuned = (run.model.base_models[name] for name in ("encoder", "fine_tuned"))
    before, after = frozen.encoder.network, tuned.encoder.network
    assert np.array_equal(before.words, after.words)
    assert not np.allclose(before.blocks[0].query.kernel, after.blocks[0].query.kernel, atol=1e-3)
    texts, labels, _ = zip(*make_corpus(30, 0, seed=1), strict=True)
    answers = np.argmax(tuned.head(tuned.encoder(np.array(texts))), axis=1)
    assert np.mean(np.take(run.model.classes, answers) == labels) > 0.9


def test_the_estimate_is_of_rows_that_it_never_saw_and_the_second_stage_has_the_pool(run):
    stages = list(map(np.concatenate, (run.training.labeled_batches, run.training.mixed_batches)))
    assert run.model.record.ensemble.fine_tuning.unlabeled == np.sum(stages[1] >= 60)
    assert [np.mean(rows >= 60) for rows in stages] == pytest.approx([0, 0.75], abs=0.01)
    seen = {run.examples[row].text for row in np.concatenate(stages) if row < 60}
    assert len(seen) == 48 and seen.isdisjoint(run.model.held_out.texts)
    assert run.model.record.estimate.rows == 12


def test_it_resumes_to_the_same_model_which_saves_whole(run, tmp_path):
    (tmp_path / "fine-tuning.npz").write_bytes(run.halfway)
    texts = ["orbit butter", "the guitar", "flour chord comet"]
    save_model(train(run.examples, tmp_path), tmp_path / "model")
    np.testing.assert_allclose(
        TextClassifier.load(tmp_path / "model").predict_proba(texts),
        run.model.score(as_tensor(texts))["probabilities"],
        atol=0.02,  # The noise of the last epoch is drawn anew.
    )


def test_the_pipelines_gate_has_every_fold_from_before_it(run, tmp_path):
    save_model(run.model, tmp_path / "first")
    save_model(load_model(tmp_path / "first"), tmp_path / "again")
    model = load_model(tmp_path / "again")
    assert set(model.frozen_scored.hashes.tolist()) == set(model.record.learnt)
    assert model.scored.keys() == model.sizes.keys()


def test_with_no_time_it_is_dropped_and_so_is_a_checkpoint_of_its_one_fold(run, monkeypatch):
    (run.folder / "fine-tuning.npz").unlink()
    monkeypatch.setattr(fine_tuning, "FINE_TUNING_AT_MOST", 0)
    with pytest.warns(UserWarning, match="without fine-tuning"):
        model = train(run.examples, run.folder)
    assert "fine_tuned" not in model.base_models and model.record.estimate.rows == 60


def test_the_labels_alone_have_it_too_but_without_the_unlabelled_term(run):
    baseline, whole = run.compared[:2]
    assert "ssvae" not in baseline and "ssvae" in whole
    before, after = (each["fine_tuned"].scores.held_out for each in (baseline, whole))
    assert not np.allclose(before, after)


@pytest.mark.parametrize("family", ["mpnet", "modernbert"])
def test_other_families_train_too(family, tmp_path):
    folder = encoder_reference.write_tiny(
        tmp_path, family, np.load(encoder_reference.PATH), "current"
    )
    model = EncoderSSVAE(TextEncoder.pretrained(str(folder)).network, 2)
    model.compile(keras.optimizers.SGD(0.1))
    inputs = tf.constant([[5, 6, 7], [8, 9, -1]]), tf.zeros((2, 2))
    before = model.encoder.blocks[0].query.kernel.numpy()
    for _ in range(2):  # The classifier starts at 0, and so passes on no gradient at first.
        model.train_step((inputs, tf.constant([0, 1])))
    assert not np.array_equal(before, model.encoder.blocks[0].query.kernel)


def test_long_texts_get_smaller_batches_and_no_text_keeps_an_address(run, monkeypatch):
    monkeypatch.setattr(encoder_training, "MAX_TOKENS_A_STEP", 40)
    batches = list(run.training._batches(np.arange(48), 16, np.random.default_rng(0)))
    assert max(len(each) * run.training.lengths[each].max() for each in batches) <= 40
    assert sorted(np.concatenate(batches)) == list(range(48))
    texts = [
        "Ask Ann.Lee@Example.com about GB82 WEST 1234 5698",
        "Ask\nann\uff20example.com about 555\xa0123\xad45\u200e67",
    ]
    assert set(encoder_training.masked(as_tensor(texts)).numpy()) == {b"Ask @ about #"}


def test_only_unlabelled_texts_lose_words_and_the_decoder_is_right_about_them(run):
    training, rows = run.training, np.unique(np.concatenate(run.training.mixed_batches))
    lost = 1 - (training._ids(rows, 0) >= 0).sum(axis=1) / training.lengths[rows]
    assert not lost[rows < 60].any() and 0.05 < lost[rows >= 60].mean() < 0.12
    rows = rows[rows >= 60]
    answers = run.model.predict([training.texts[row] for row in rows]).probabilities
    assert np.mean(training.evidence[rows].argmax(axis=1) == answers.argmax(axis=1)) > 0.9


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 2]])
def test_the_probe_alone_separates_the_classes(classes, run):
    training, labels = copy.copy(run.training), run.training.labels
    training.model = EncoderSSVAE(training.encoder.network, 3)
    kept = np.isin(labels[training.labeled.indices], classes)
    training.labeled = training.labeled._make(each[kept] for each in training.labeled)
    rows = training.labeled.indices
    training._probe()
    linear = training.linear()
    answers = np.argmax(training._read(rows) @ linear.kernel + linear.bias, axis=1)
    assert np.mean(answers == labels[rows]) > 0.9


def test_both_exports_have_both_encoders(run, tmp_path):
    texts = ["orbit butter", "the guitar", "flour chord comet"]
    expected = run.model.predict(texts).probabilities
    assert run.model.combiner.weights["fine_tuned"] > 0
    export_portable(run.model, tmp_path / "portable", "float32")
    found = Classifier.load(tmp_path / "portable" / "weights").scores(texts)
    np.testing.assert_allclose(found["probabilities"], expected, atol=1e-4)
    saved = tf.saved_model.load(str(export_version(run.model, tmp_path / "serving")))
    found = saved.signatures["serving_default"](as_tensor(texts))
    np.testing.assert_allclose(found["probabilities"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "classes", "wrong", "seconds", "pays"),
    [
        (1000, 4, 0.3, 600, True),
        (300, 4, 0.3, 600, False),
        (1000, 60, 0.3, 600, True),
        (1000, 4, 0.3, 300, True),
        (1000, 60, 0.3, 300, False),  # The unlabelled term takes time too.
        (1000, 4, 0.05, 600, False),
        (1000, 4, 0.3, 100, False),
    ],
)
def test_auto_wants_labels_errors_and_time(labels, classes, wrong, seconds, pays):
    y = np.eye(classes)[np.arange(labels) % classes]
    context = SimpleNamespace(
        y=y, scored=y, multi_label=False, settings=make_settings(), deadline=now() + seconds
    )
    context.folds = SimpleNamespace(held_out=[range(labels // 5)])
    logits = np.where(np.arange(labels)[:, None] < wrong * labels, -y, y)
    stack = SimpleNamespace(context=context, held_out=logits, pool_rows=2000)
    context.task = SimpleNamespace(corpus=SimpleNamespace(clean_labeled_texts=[]))
    assert fine_tuning._pays(stack, SimpleNamespace(seconds_a_text=lambda _: 0.01), 0.5) == pays


def test_asking_for_it_without_an_encoder_is_refused():
    with pytest.raises(InputError, match=r"auto\.fine_tune needs"):
        TextClassifier(encoder="none", settings={"auto": {"fine_tune": True}}).fit([*"ab"], [*"ab"])


@pytest.mark.parametrize(("inner_weight", "variances"), [(0, [1]), (0.5, [0.25, 0.25, 1])])
def test_a_fit_on_scaled_layers_scores_the_layers_as_they_come(inner_weight, variances):
    random = np.random.default_rng(0)
    layers = random.normal(size=(50, 3, 4)) * [[0.1], [1], [3]]

    def fit(features):
        np.testing.assert_allclose(features.var(0).reshape(-1, 4).sum(1), variances, rtol=1e-6)
        kernel = random.normal(size=(features.shape[1], 2))
        return Scores(features @ kernel, None, Linear(kernel, 0))

    scores = on_layers(layers, inner_weight, fit)
    np.testing.assert_allclose(layers.reshape(50, -1) @ scores.linear.kernel, scores.held_out)
