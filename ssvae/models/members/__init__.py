"""A committee's members. Each kind turns texts into logits in its own way."""

from ssvae.models.members.encoder import EncoderMember
from ssvae.models.members.member import Member
from ssvae.models.members.network import NetworkMember
from ssvae.models.members.ngrams import NgramMember

# Model folders name these keys.
KINDS: dict[str, type[Member]] = {
    kind.kind: kind for kind in (NgramMember, EncoderMember, NetworkMember)
}
