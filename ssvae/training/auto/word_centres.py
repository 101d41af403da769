"""Finding a skewed pool behind even labels, from the texts' words alone."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ssvae.evaluation.evenness import look_chosen
from ssvae.training.auto.self_training import SelfTraining
from ssvae.training.auto.shares import Mixture, ShareJudge

TOPICS = 100
MOST_POOL_ROWS = 6000
# A smaller pool would look skewed by chance.
FEWEST_POOL_ROWS_A_LABEL = 5


def skew_by_words(
    training: SelfTraining, features: sparse.csr_matrix, words: int, seed: int
) -> Mixture | None:
    """Each fit's shares, if most find a skew. The first `words` features are words' TF-IDF.

    A few labelled texts have too few words in common with the pool to sort it, and a self-trained
    model sees the shares that it was held to. Latent semantic analysis has neither fault.
    """
    members, pool = training.members, training.pool_rows(features)
    counts, read = members.sum(axis=0), min(pool.stop - pool.start, MOST_POOL_ROWS)
    if not (counts.all() and look_chosen(counts)):
        return None
    if read < FEWEST_POOL_ROWS_A_LABEL * len(members):
        return None
    topics = _topics(features[: pool.start + read, :words], seed)
    shares = []
    for held_out in (*training.folds.held_out, np.empty(0, np.int64)):
        rows = np.setdiff1d(np.arange(len(members)), held_out)
        centred, given = topics - topics[rows].mean(axis=0), members[rows]
        judge = ShareJudge.of(
            given.sum(axis=0),
            centred[rows],
            given.argmax(axis=1),
            np.zeros(len(rows), bool),
            centred[pool.start :],
        )
        shares.append(judge.by_centres())
    if np.mean([np.array_equal(*each) for each in shares]) >= 0.5:
        return None
    return Mixture(shares, 0.0, [np.ones(pool.stop - pool.start, np.float32)] * len(shares))


def _topics(words: sparse.csr_matrix, seed: int) -> np.ndarray:
    shared = words[:, words.getnnz(axis=0) > 1]
    if not shared.nnz:
        return np.zeros((words.shape[0], 1))
    left, sizes, _ = randomized_svd(normalize(shared), TOPICS, n_iter=2, random_state=seed)
    return normalize(left * sizes)
