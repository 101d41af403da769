"""What people would try first, for comparison."""

import json
import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.tasks import Task
from ssvae.data.examples import Example


def tfidf_svm(task: Task, seed: int) -> dict[str, float]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    # Unweighted, it would hardly ever choose a rare topic.
    weights = "balanced" if isinstance(task.test[0].label, tuple) else None
    svm = LinearSVC(class_weight=weights, random_state=seed)
    return _score(words, OneVsRestClassifier(svm), task)


def word_and_character_svm(task: Task, seed: int) -> dict[str, float]:
    terms = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )
    return _score(terms, LinearSVC(random_state=seed), task)


def self_trained_svm(task: Task, seed: int) -> dict[str, float]:
    """Five rounds, each adding more of every class's surest unlabelled texts, at weight 0.3."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    features = words.fit_transform([row.text for row in task.train])
    is_labeled = np.array([row.label is not None for row in task.train])
    given, pool = features[is_labeled], features[~is_labeled]
    labels = np.array([row.label for row in task.train if row.label is not None])
    svm = LinearSVC(random_state=seed).fit(given, labels)
    for share in (0.1, 0.2, 0.4, 0.6, 0.8):
        scores = svm.decision_function(pool)
        scores = np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
        guesses, ranked = svm.classes_[scores.argmax(axis=1)], np.argsort(-scores.max(axis=1))
        quotas = {name: int(share * np.mean(labels == name) * len(ranked)) for name in svm.classes_}
        chosen = np.concatenate(
            [ranked[guesses[ranked] == name][: quotas[name]] for name in quotas]
        )
        svm.fit(
            sparse.vstack([given, pool[chosen]]),
            np.concatenate([labels, guesses[chosen]]),
            np.concatenate([np.ones(len(labels)), np.full(len(chosen), 0.3)]),
        )
    predicted = svm.predict(words.transform([row.text for row in task.test]))
    return _measures([row.label for row in task.test], predicted)


def fasttext(task: Task, seed: int) -> dict[str, float]:
    model = train_fasttext(task.train, seed)
    predicted, _ = model.predict([fasttext_line(row.text) for row in task.test])
    truth = [_fasttext_label(row) for row in task.test]
    return _measures(truth, [names[0] for names in predicted])


def train_fasttext(rows: list[Example], seed: int) -> Any:
    import fasttext

    labeled = [row for row in rows if row.label is not None]
    with TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        lines = (f"{_fasttext_label(row)} {fasttext_line(row.text)}\n" for row in labeled)
        path.write_text("".join(lines), encoding="utf-8")
        return fasttext.train_supervised(
            str(path),
            epoch=50,
            lr=1.0,
            wordNgrams=2,
            bucket=500_000,
            seed=seed,
            thread=1,
            verbose=0,
        )


def fasttext_line(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def _fasttext_label(row: Example) -> str:
    return f"__label__{row.label}".replace(" ", "_")


def pretrained(task: Task, seed: int, peer: str, name: str) -> dict[str, float]:
    """One of `pretrained_peers`, run by the Python that `$PEER_PYTHON` names."""
    texts, labels, _ = zip(*(row for row in task.train if row.label is not None), strict=True)
    asked = [row.text for row in task.test]
    request = {"peer": peer, "name": name, "seed": seed}
    request |= {"texts": texts, "labels": labels, "asked": asked}
    command = [
        os.environ["PEER_PYTHON"],
        "-I",
        str(Path(__file__).with_name("pretrained_peers.py")),
    ]
    output = subprocess.check_output(command, input=json.dumps(request), text=True)
    return _measures([row.label for row in task.test], json.loads(output))


def mlp(task: Task, seed: int) -> dict[str, float]:
    words = TfidfVectorizer(sublinear_tf=True, max_features=10_000, dtype=np.float32)
    network = MLPClassifier(
        (256,), learning_rate_init=3e-3, early_stopping=True, n_iter_no_change=5, random_state=seed
    )
    return _score(words, network, task)


def lda(task: Task, seed: int, topics: int) -> dict[str, float]:
    """Perplexity from each test document's variational bound, as for NVDM."""
    words = CountVectorizer(analyzer=str.split)
    model = LatentDirichletAllocation(
        topics, learning_method="online", max_iter=5, random_state=seed
    )
    model.fit(words.fit_transform([row.text for row in task.train]))
    counts = words.transform([row.text for row in task.test])
    # `score` adds the KL of the topics themselves, which no document should pay for. It is all
    # that the score of an empty document holds.
    bound = model.score(counts) - model.score(words.transform([""]))
    return {"perplexity": float(np.exp(-bound / counts.sum()))}


def _score(words: Any, model: BaseEstimator, task: Task) -> dict[str, float]:
    train = [row for row in task.train if row.label is not None]
    labels, truth = [row.label for row in train], [row.label for row in task.test]
    if isinstance(labels[0], tuple):
        binarizer = MultiLabelBinarizer().fit(labels + truth)
        labels, truth = binarizer.transform(labels), binarizer.transform(truth)
    words.fit([row.text for row in task.train])
    model.fit(words.transform([row.text for row in train]), labels)
    features = words.transform([row.text for row in task.test])
    predicted = model.predict(features)
    if predicted.ndim == 2:  # Like ours, a multi-label peer gives each text its best topic.
        scores = getattr(model, "decision_function", None) or model.predict_proba
        # A topic that no training row has scores 0, which is above most real scores.
        best = np.where(np.asarray(labels).any(axis=0), scores(features), -np.inf).argmax(axis=1)
        predicted[np.arange(len(predicted)), best] = 1
    return _measures(truth, predicted)


def _measures(truth: Any, predicted: Any) -> dict[str, float]:
    wrong = np.reshape(np.asarray(predicted) != np.asarray(truth), (len(predicted), -1)).any(axis=1)
    return {
        "error": float(wrong.mean()),
        "micro_f1": float(f1_score(truth, predicted, average="micro", zero_division=0)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }
