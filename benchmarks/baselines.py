"""scikit-learn's models, for comparison. They learn from the labelled rows alone."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.tasks import Task


def tfidf_svm(task: Task, seed: int) -> dict[str, float]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    return _score(words, OneVsRestClassifier(LinearSVC(random_state=seed)), task)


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


def _score(words: TfidfVectorizer, model: BaseEstimator, task: Task) -> dict[str, float]:
    train = [row for row in task.train if row.label is not None]
    labels, truth = [row.label for row in train], [row.label for row in task.test]
    if isinstance(labels[0], tuple):
        binarizer = MultiLabelBinarizer().fit(labels + truth)
        labels, truth = binarizer.transform(labels), binarizer.transform(truth)
    model.fit(words.fit_transform([row.text for row in train]), labels)
    predicted = model.predict(words.transform([row.text for row in task.test]))
    wrong = np.reshape(predicted != np.asarray(truth), (len(predicted), -1)).any(axis=1)
    return {
        "error": float(wrong.mean()),
        "micro_f1": float(f1_score(truth, predicted, average="micro", zero_division=0)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }
