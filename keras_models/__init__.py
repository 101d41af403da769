"""SSVAE and NVDM as Keras 3 models, and the layers that they are made of."""

from keras_models.bag_encoder import BagEncoder
from keras_models.conditional_lstm_cells import CLSTM1Cell, CLSTM2Cell
from keras_models.estimators import Enumeration, LeaveOneOutSampling, MovingAverageSampling
from keras_models.gaussian_posterior import GaussianPosterior
from keras_models.kl_annealing import KLAnnealing
from keras_models.label_threshold import LabelThreshold
from keras_models.nvdm import NVDM
from keras_models.recurrent_classifier import RecurrentClassifier
from keras_models.self_attention_classifier import SelfAttentionClassifier
from keras_models.sequence_decoder import SequenceDecoder
from keras_models.sequence_encoder import SequenceEncoder
from keras_models.ssvae import SSVAE

__all__ = [
    "NVDM",
    "SSVAE",
    "BagEncoder",
    "CLSTM1Cell",
    "CLSTM2Cell",
    "Enumeration",
    "GaussianPosterior",
    "KLAnnealing",
    "LabelThreshold",
    "LeaveOneOutSampling",
    "MovingAverageSampling",
    "RecurrentClassifier",
    "SelfAttentionClassifier",
    "SequenceDecoder",
    "SequenceEncoder",
]
