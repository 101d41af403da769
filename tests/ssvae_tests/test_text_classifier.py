import json
import pickle

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ssvae import InputError, TextClassifier
from ssvae.data.python_input import LabelNames
from ssvae.runtime import Classifier
from ssvae.serving.embedded.predict_json import read_request
from ssvae.serving.embedded.saved_model import SavedModel
from ssvae.serving.embedded.servable import Refusal
from ssvae.storage.folder import save_model

NUMBERS = {"cooking": 10, "music": 2, "space": -1, None: None}
TEXTS = ["butter flour oven garlic", "guitar chord tempo violin", "orbit rocket comet lunar"]


@pytest.fixture
def numbered(make_corpus):
    corpus = make_corpus()
    return [text for text, *_ in corpus], [NUMBERS[label] for _, label, _ in corpus]


def opened(model, tmp_path):
    save_model(model, tmp_path)
    return TextClassifier.load(tmp_path)


def test_labels_keep_their_type_and_order_through_saving(numbered, tiny_settings, tmp_path):
    fitted = TextClassifier(model="nvdm", settings=tiny_settings, verbose=False)
    fitted.fit(*numbered, suggested=[numbered[0][0], numbered[0][-1]])  # The last has no label.
    assert len(fitted.trained_model_.record.suggested) == 1
    fitted.save(tmp_path)
    for classifier in (fitted, TextClassifier.load(tmp_path), pickle.loads(pickle.dumps(fitted))):
        assert classifier.classes_.tolist() == [-1, 2, 10]
        assert classifier.predict(TEXTS).tolist() == [10, 2, -1]
        assert classifier.predict_proba(TEXTS).argmax(axis=1).tolist() == [2, 1, 0]
        assert classifier.score(TEXTS, np.array([10.0, 2.0, 2.0])) == pytest.approx(2 / 3)
    assert fitted.predict([]).shape == (0,)
    assert fitted.transform(TEXTS).shape == (3, 4)
    assert [len(topic) for topic in fitted.topics(5)] == [5] * 4
    pure, mixed = [f"{text} " * 3 for text in TEXTS], [" ".join(TEXTS)]
    assert fitted.perplexity(pure) < fitted.perplexity(mixed)


def test_labels_that_a_file_would_merge_get_a_warning():
    with pytest.warns(match="'Space ', 'space'"), pytest.raises(InputError, match="unlabeled"):
        TextClassifier().fit(TEXTS, ["space", "Space ", "music"], [1])  # It stops before training.


def test_a_dataframe_goes_through_a_pipeline_and_cross_val_score(make_corpus):
    rows = [(text[:4], text[4:], "x", label) for text, label, _ in make_corpus(30, 0)]
    frame = pd.DataFrame(rows, columns=["subject", "body", "id", "label"], index=range(5, 35))
    classifier = TextClassifier(verbose=False)
    steps = make_pipeline(FunctionTransformer(lambda X: X[["subject", "body"]]), classifier)
    assert cross_val_score(steps, frame, frame["label"], cv=2, error_score="raise").min() > 0.9


def test_a_subject_and_a_body_go_by_name_from_python_to_every_server(make_corpus, tmp_path):
    names = ["Ticket ID", "Texte é", "Title", "label"]
    rows = [(f"T{len(text)}", text[9:], text[:9], label) for text, label, _ in make_corpus(30, 0)]
    frame = pd.DataFrame(rows, columns=names)
    classifier = TextClassifier(encoder="none", verbose=False)
    classifier.fit(frame[["Title", "Texte é"]], frame["label"])
    frame.loc[0, "Title"], frame.loc[1, "Texte é"] = None, "<p>oven</p>\n> orbit"
    texts = ["\n".join(filter(None, each)) for each in frame[["Title", "Texte é"]].to_numpy()]
    expected = classifier.predict_proba(texts)
    np.testing.assert_array_equal(classifier.predict_proba(frame), expected)
    with pytest.raises(InputError, match="the model reads 'Title', 'Texte é'"):
        classifier.predict(frame[["Ticket ID", "Title"]])

    records = frame.to_dict("records")
    del records[0]["Title"], records[0]["label"], records[0]["Ticket ID"]
    portable = Classifier.load(classifier.export(tmp_path / "small", format="portable") / "weights")
    assert portable.predict(records) == portable.predict(texts)
    with pytest.raises(ValueError, match="the model reads Title, Texte é"):
        portable.predict([{"title": "a", "texte": "misspelt"}])

    served = SavedModel(classifier.export(tmp_path / "serving"))
    for body in ({"instances": records}, {"inputs": frame[names[1:3]].fillna("").to_dict("list")}):
        signature, inputs, _ = read_request(json.dumps(body).encode(), served.signatures)
        assert set(inputs) == {"title", "texte_u00e9"}
        np.testing.assert_allclose(
            served.run(signature, inputs)["probabilities"], expected, atol=1e-5
        )
    assert (
        read_request(b'{"instances": [{"text": "a"}]}', served.signatures)[0] == "serving_default"
    )
    with pytest.raises(Refusal, match="instance 0 lacks a key"):
        read_request(b'{"instances": [{"title": "a", "texte": "b"}]}', served.signatures)


class MeanClassifier(keras.Model):
    def __init__(self, classes, **kwargs):
        super().__init__(**kwargs)
        self.classes = classes
        self.dense = keras.layers.Dense(classes)

    def call(self, inputs):
        embeddings, padding_mask = inputs
        weights = keras.ops.cast(padding_mask, embeddings.dtype)[..., None]
        return self.dense(keras.ops.sum(embeddings * weights, axis=1))

    def get_config(self):
        return super().get_config() | {"classes": self.classes}


def test_a_users_own_classifier_survives_saving(numbered, tiny_settings, tmp_path):
    own = MeanClassifier(3)
    unfitted = TextClassifier(
        classifier=own, supervised=True, settings=tiny_settings, verbose=False
    )
    fitted = clone(unfitted).fit(*numbered)
    assert not own.built
    assert fitted.predict(TEXTS).tolist() == [10, 2, -1]
    fitted.save(tmp_path)
    with pytest.raises(InputError, match="custom_objects"):
        TextClassifier.load(tmp_path)
    loaded = TextClassifier.load(tmp_path, custom_objects={"MeanClassifier": MeanClassifier})
    for copy in (loaded, pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_equal(copy.predict_proba(TEXTS), fitted.predict_proba(TEXTS))
        assert type(copy.classifier) is MeanClassifier


def test_a_multi_label_model_predicts_lists(multi_label_model, tmp_path):
    predictions = opened(multi_label_model, tmp_path).predict([TEXTS[0], " ".join(TEXTS[1:])])
    assert predictions.tolist() == [["cooking"], ["music", "space"]]


def test_a_decoder_that_has_learnt_nothing_says_so(ssvae_model, tmp_path):
    classifier = opened(ssvae_model, tmp_path)
    for weight in classifier.trained_model_.network.decoder.weights:
        weight.assign(np.zeros(weight.shape))
    with pytest.warns(match="decoder is too little trained"):
        classifier.generate("music")


@pytest.mark.filterwarnings("error:.*too little trained")
def test_generate(ssvae_model, tmp_path):
    classifier = opened(ssvae_model, tmp_path)
    assert [list(texts) for texts in classifier.generate("music", count=2)] == [["music"]] * 2
    with pytest.raises(InputError, match="'sport'"):
        classifier.generate("sport")


@pytest.mark.parametrize(
    ("y", "unlabeled_value", "expected"),
    [
        ([None, float("nan"), -1], None, [None, None, "-1"]),
        (np.array([0, 1, -1]), -1, ["0", "1", None]),
        (np.array([1, np.nan, 2], dtype=np.float32), None, ["1.0", None, "2.0"]),
        (["NA", "", "None"], None, ["NA", None, "None"]),
        ([{"b", "a"}, [], "a"], None, [("a", "b"), (), ("a",)]),
    ],
)
def test_what_counts_as_unlabelled(y, unlabeled_value, expected):
    examples = LabelNames({}, unlabeled_value).examples(TEXTS, y)
    assert [label for _, label, _ in examples] == expected


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("abc", ["a", "b", "c"], "X must be a list"),
        (pd.DataFrame({"a": TEXTS, "b": range(3)}), ["a", "b", "c"], "pass those with"),
        ([1, 2, 3], ["a", "b", "c"], "not a string"),
        (TEXTS, ["a", "b"], "3 texts, but y has 2"),
        (TEXTS, ["a", "b", -1], "unlabeled_value"),
        (TEXTS, 2 * np.eye(3), "lists of labels"),
        (TEXTS, ["a", "a", None], "class"),
    ],
)
def test_bad_input_is_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        TextClassifier().fit(X, y)


def test_an_unfitted_classifier_says_so():
    with pytest.raises(NotFittedError):
        TextClassifier().predict(TEXTS)


def test_suggest_explain_threshold_and_report_speak_in_the_labels_of_y(
    ngram_model, numbered, tmp_path
):
    classifier = opened(ngram_model, tmp_path)
    classifier.trained_model_.record.label_values = {"cooking": 10, "music": 2, "space": -1}
    classifier._adopt(classifier.trained_model_)
    texts, labels = numbered
    labels[4] = -1  # It is about music.
    advice = classifier.suggest([*texts, "guitar orbit"], [*labels, None], count=1, label=2)
    assert [row["index"] for row in advice["rows"]] == [len(texts)]
    assert [(row["index"], row["label"], row["guess"]) for row in advice["suspects"]] == [
        (4, -1, 2)
    ]
    (explained,) = classifier.explain("the orbit")
    assert (explained["label"], next(iter(explained["weights"]))) == (-1, "orbit")
    assert classifier.in_scope([texts[0], "a tax return"]).round().tolist() == [1, 0]

    mixed, truths, twin = ["orbit comet guitar", "orbit comet lunar"], [2, -1], classifier.small()
    assert classifier.threshold(2, mixed, truths, recall=0.9)["promised"] is False
    assert pickle.loads(pickle.dumps(classifier)).predict(mixed).tolist() == truths
    assert twin.predict(mixed).tolist() == [-1, -1]
    page = classifier.report(mixed, truths, out=tmp_path / "a.html").read_text(encoding="utf-8")
    assert "100.0% accuracy" in page and "for 90% recall" in page
    for shown in (classifier._repr_html_(), classifier._repr_mimebundle_()["text/html"]):
        assert "60 labelled" in shown and "for 90% recall" in shown
    assert "labelled" not in clone(classifier)._repr_html_()
    classifier.reset_threshold()
    assert classifier.predict(mixed).tolist() == [-1, -1]
    with pytest.raises(InputError, match="no label '7'"):
        classifier.explain("orbit", label=7)
