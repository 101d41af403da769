"""How each member of a committee is fitted. They take each stage in this order."""

from ssvae.training.auto.learners.encoder import EncoderLearner
from ssvae.training.auto.learners.learner import Learner
from ssvae.training.auto.learners.network import NetworkLearner
from ssvae.training.auto.learners.ngrams import NgramLearner
from ssvae.training.auto.learners.student import StudentLearner

LEARNERS: list[type[Learner]] = [
    EncoderLearner,
    NgramLearner,
    StudentLearner,
    NetworkLearner,
]
