"""The revisions of the encoders that `auto` picks, so that a run gives the same model next year."""

from typing import NamedTuple

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
E5 = "intfloat/e5-small-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"


class Pin(NamedTuple):
    revision: str
    vocabulary_file: str
    vocabulary_bytes: int
    weights_bytes: int


PINS = {
    MINILM: Pin("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "vocab.txt", 231_508, 90_868_376),
    MPNET: Pin("e8c3b32edf5434bc2275fc9bab85f82640a19130", "vocab.txt", 231_536, 437_971_872),
    E5: Pin("ffb93f3bd4047442299a41ebb6fa998a38507c52", "vocab.txt", 231_508, 133_466_304),
    MULTILINGUAL_MINILM: Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", "tokenizer.json", 9_081_518, 470_641_600
    ),
    MULTILINGUAL_MPNET: Pin(
        "4328cf26390c98c5e3c738b4460a05b95f4911f5", "tokenizer.json", 9_081_518, 1_112_201_288
    ),
}
