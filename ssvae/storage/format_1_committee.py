"""A format-1 `auto` model, whose members and votes were fixed slots of one weights file."""

import json
from pathlib import Path

import keras
import numpy as np

from ssvae.models.ballot import Ballot
from ssvae.models.committee import Committee
from ssvae.models.members import EncoderMember, Member, NetworkMember, NgramMember
from ssvae.models.model import Basis
from ssvae.models.record import Record
from ssvae.settings.tree import resolved
from ssvae.storage.manifest import MANIFEST_NAME, Manifest, checked_part, read_part


class _Slots(keras.Model):
    """Keras keys the file by these attributes' names, and by the order of these variables."""

    def __init__(
        self,
        ngrams: NgramMember,
        encoder: EncoderMember | None,
        network: NetworkMember | None,
        class_count: int,
    ) -> None:
        super().__init__()
        self.ngrams = ngrams.layer
        self.network = network and network.weights
        if encoder is not None:
            self.encoder, self.head = encoder.encoder.network, encoder.head
        self.votes = self.add_weight((2,), "zeros", trainable=False)
        self.offset = self.add_weight((class_count,), "zeros", trainable=False)
        self.threshold = self.add_weight((), "zeros", trainable=False)
        self.at_least_one = self.add_weight((), "zeros", trainable=False)
        self.built = True


def load_committee(folder: Path, manifest: Manifest, record: Record, basis: Basis) -> Committee:
    stored = json.loads((folder / MANIFEST_NAME).read_bytes())
    ngrams, encoder, network = NgramMember(basis, stored["pair_count"]), None, None
    if name := manifest.files.structure:
        encoder = EncoderMember(basis, read_part(folder, name))
    if stored["has_network"]:
        network = NetworkMember(basis)
    slots = _Slots(ngrams, encoder, network, len(basis.classes))
    slots.load_weights(checked_part(folder, manifest.files.weights["network"]))

    linear_vote, network_vote = slots.votes.numpy().tolist()
    # The n-grams' bias held the offset of their calibration.
    _, offset = resolved(record.committee).calibration
    ngrams.layer.bias.assign_sub(np.full(len(basis.classes), offset))
    members: dict[str, Member] = {each.kind: each for each in (ngrams, encoder, network) if each}
    votes = {
        name: network_vote if each is network else linear_vote for name, each in members.items()
    }
    ballot = Ballot(
        votes={name: vote for name, vote in votes.items() if vote},
        offset=(slots.offset.numpy() + linear_vote * offset).tolist(),
        threshold=float(slots.threshold.numpy()),
        at_least_one=bool(slots.at_least_one.numpy()),
    )
    return Committee(basis, members, ballot)
