"""Which network the settings ask for."""

import keras

from ssvae.models.model import Basis
from ssvae.models.network_model import NetworkModel
from ssvae.models.nvdm_model import NvdmModel
from ssvae.models.sequence_models import ClassifierModel, SsvaeModel


def build_network_model(basis: Basis, classifier: keras.Model | None = None) -> NetworkModel:
    """Untrained, around the user's `classifier` if there is one."""
    if basis.settings.model == "nvdm":
        return NvdmModel(basis, classifier)
    return (ClassifierModel if basis.settings.supervised else SsvaeModel)(basis, classifier)
