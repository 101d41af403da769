"""Adding sentence vectors to `tf.Example`s, as a Beam job. Its workers need not load TFX."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam
import tensorflow as tf
from apache_beam.ml.inference.base import ModelHandler, RunInference

from ssvae.features.encoder.cache import CachedEncoder
from ssvae.features.encoder.text_encoder import TextEncoder
from ssvae_tfx.components import features

BATCH_ROWS = 64


class Vectoriser(ModelHandler):
    """Beam loads the encoder once in each process, whose threads then share it."""

    def __init__(self, encoder: str, prefix: str | None, layers: int, int8: bool) -> None:
        super().__init__()
        self._encoder, self._prefix, self._layers = encoder, prefix, layers
        self._int8 = int8

    def load_model(self) -> CachedEncoder:
        return CachedEncoder(
            TextEncoder.pretrained(self._encoder, self._prefix, self._layers), self._int8
        )

    def run_inference(
        self,
        batch: Sequence[bytes],
        model: CachedEncoder,
        inference_args: Mapping[str, Any] | None = None,
    ) -> Iterator[bytes]:
        rows = list(map(tf.train.Example.FromString, batch))
        texts = [
            row.features.feature[features.CLEAN_TEXT].bytes_list.value[0].decode() for row in rows
        ]
        for row, vector in zip(rows, model.layers(texts), strict=True):
            row.features.feature[features.VECTOR].float_list.value.extend(vector.ravel())
            yield row.SerializeToString(deterministic=True)

    def batch_elements_kwargs(self) -> Mapping[str, Any]:
        return {"min_batch_size": BATCH_ROWS, "max_batch_size": BATCH_ROWS}


def encode(
    pipeline: beam.Pipeline, source: str, target: str, wanted: set[int], vectoriser: Vectoriser
) -> None:
    """Copy the rows of one folder to another. Those at the `wanted` positions get a vector."""
    records = pipeline | beam.io.ReadFromTFRecord(f"{source}/*")
    others, chosen = records | beam.Partition(_IsWanted(wanted), 2)
    # A compressed file is one task, however many of its rows are wanted.
    encoded = chosen | beam.Reshuffle() | RunInference(vectoriser)
    for name, rows in {"plain": others, features.ENCODED_FILES: encoded}.items():
        rows | name >> beam.io.WriteToTFRecord(f"{target}/{name}", file_name_suffix=".gz")


class _IsWanted(beam.PartitionFn):
    """Part 1 has the rows at the `wanted` positions, and part 0 the others."""

    def __init__(self, wanted: set[int]) -> None:
        super().__init__()
        self._wanted = wanted

    def partition_for(self, element: Any, num_partitions: int, *args: Any, **kwargs: Any) -> int:
        row = tf.train.Example.FromString(element)
        return int(row.features.feature[features.POSITION].int64_list.value[0] in self._wanted)
