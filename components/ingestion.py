"""The Beam job of ExampleGen. Its workers import this file, and so need not load TFX."""

import json
import uuid
from bisect import bisect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import apache_beam as beam
import tensorflow as tf
from pydantic import BaseModel

from ssvae.data.examples import Example, label_names
from ssvae.data.reading import ReadOptions
from ssvae.data.reading.source import Source
from ssvae.data.voting import Ballot, Polls, collect_votes
from ssvae_tfx.components import features
from ssvae_tfx.components.locations import local_copy, matching
from ssvae_tfx.components.splits import EVAL, Division, Earlier, Mark, marks_of, open_file

_ORIGINALS_FILE = "originals.json"
_MAX_ROWS_IN_A_FILE = 2**40
_LENGTH_LIMITS = (100, 300, 1000)
_LENGTHS = ("under 100", "100 to 299", "300 to 999", "1,000 or more")

File = tuple[int, tuple[str, str]]  # its number, role and path


class Reading(BaseModel):
    patterns: list[tuple[str, str]]  # each after its role
    options: ReadOptions
    preferred: ReadOptions
    labeled_only: bool
    start_from: str | None
    earlier_hash: str | None  # for the cache
    classes: tuple[str, ...] = ()  # the stage adds those of the model at `start_from`
    has_ballots: bool = False  # whether several rows of the data may be of one text

    @contextmanager
    def opened(self, file: File, polls: Polls) -> Iterator[Source]:
        number, (role, uri) = file
        with local_copy(uri) as path:
            source = open_file(role, path, self.options, self.preferred, self.classes)
            # A file to evaluate on has settled its own rows.
            yield source if role == EVAL else replace(source, polls=polls, number=number)


def ingest(pipeline: beam.Pipeline, reading: Reading, folders: dict[str, str], root: str) -> None:
    """Each file is a task. Only votes and labelled rows meet in one place, to settle and split."""
    earlier = Earlier.read(reading.start_from, reading.classes)
    reading = reading.model_copy(update={"classes": tuple(earlier.classes)})
    found = [(role, uri) for role, pattern in reading.patterns for uri in matching(pattern)]
    files = pipeline | beam.Create(enumerate(found))
    ballots = files | beam.FlatMap(_ballots, reading) | "Ballots" >> beam.combiners.ToList()
    polls = beam.pvalue.AsSingleton(ballots | beam.Map(_polls))
    marks = files | beam.FlatMap(_marks, reading, polls) | beam.combiners.ToList()
    division = marks | "Divide" >> beam.Map(_divide, earlier)
    division | beam.Map(_write_originals, root)
    files | beam.Map(_write, reading, polls, beam.pvalue.AsSingleton(division), folders)


def read_originals(root: str) -> dict[int, int]:
    """The `Division.originals` of the examples under `root`."""
    with tf.io.gfile.GFile(f"{root}/{_ORIGINALS_FILE}") as file:
        return dict(json.load(file))


# Beam checks annotations against what it infers, and cannot see into these types.


@beam.typehints.no_annotations
def _ballots(file: File, reading: Reading) -> Iterator[Ballot]:
    number, (role, _) = file
    if reading.has_ballots and role != EVAL:
        with reading.opened(file, {}) as source:
            yield from source.ballots(number)


@beam.typehints.no_annotations
def _polls(ballots: list[Ballot]) -> Polls:
    return collect_votes(sorted(ballots, key=lambda ballot: ballot.place))


@beam.typehints.no_annotations
def _marks(file: File, reading: Reading, polls: Polls) -> Iterator[Mark]:
    _, (role, _) = file
    with reading.opened(file, polls) as source:
        yield from marks_of(role, source)


@beam.typehints.no_annotations
def _divide(marks: list[Mark], earlier: Earlier) -> Division:
    return Division.of(marks, earlier)


@beam.typehints.no_annotations
def _write_originals(division: Division, root: str) -> None:
    tf.io.gfile.makedirs(root)
    with tf.io.gfile.GFile(f"{root}/{_ORIGINALS_FILE}", "w") as file:
        file.write(json.dumps(list(division.originals.items())))


@beam.typehints.no_annotations
def _write(
    file: File, reading: Reading, polls: Polls, division: Division, folders: dict[str, str]
) -> None:
    """Under a name of its own at first, since a runner may try one file twice at once."""
    number, (role, _) = file
    drafts = {split: f"{folder}.{uuid.uuid4().hex}" for split, folder in folders.items()}
    writers: dict[str, tf.io.TFRecordWriter] = {}
    with reading.opened(file, polls) as source, ExitStack() as stack:
        rows = division.split(role, source.examples())
        for position, (split, example) in enumerate(rows, number * _MAX_ROWS_IN_A_FILE):
            if example.label is not None or not reading.labeled_only:
                if split not in writers:
                    tf.io.gfile.makedirs(folders[split])
                    writers[split] = stack.enter_context(
                        tf.io.TFRecordWriter(drafts[split], "GZIP")
                    )
                writers[split].write(_serialize(example, position))
    for split in writers:
        final = f"{folders[split]}/data_tfrecord-{number:06}.gz"
        tf.io.gfile.rename(drafts[split], final, overwrite=True)


def _serialize(example: Example, position: int) -> bytes:
    record = tf.train.Example()
    feature = record.features.feature
    feature[features.TEXT].bytes_list.value.append(example.text.encode())
    feature[features.LABEL].bytes_list.CopyFrom(
        tf.train.BytesList(value=[name.encode() for name in label_names(example.label)])
    )
    feature[features.LABELED].int64_list.value.append(int(example.label is not None))
    feature[features.GROUP].bytes_list.value.append((example.group or "").encode())
    feature[features.POSITION].int64_list.value.append(position)
    length = _LENGTHS[bisect(_LENGTH_LIMITS, len(example.text))]
    feature[features.LENGTH].bytes_list.value.append(f"{length} characters".encode())
    return record.SerializeToString(deterministic=True)
