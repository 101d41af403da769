"""`ssvae predict` as a Beam job. Its workers import this file, and need not load TFX."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.ml.inference.base import ModelHandler, RunInference

from ssvae.base.chunks import chunks
from ssvae.base.errors import InputError
from ssvae.cli.annotating import Header
from ssvae.cli.predict import Answering
from ssvae.data.reading import ReadOptions
from ssvae.data.reading.source import open_source
from ssvae.data.writing import write_rows
from ssvae.models.predictor import Predictor
from ssvae.storage.folder import load_predictor
from ssvae.storage.manifest import MANIFEST_NAME, digest

# A part is held in memory with its probabilities, and is the unit that workers share.
PART_ROWS = 4096


class File(NamedTuple):
    path: Path
    rows: int
    parts: list[Path]  # where each run of `Job.part_rows` goes


class Part(NamedTuple):
    path: Path
    cells: list[dict[str, Any]]
    texts: list[str]


class Answered(NamedTuple):
    path: Path
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    """Its paths are absolute, and mean the same on every worker."""

    model: Path
    model_digest: str  # of the manifest
    size: str
    characters: int  # of all the texts
    classes: list[str]
    options: ReadOptions
    trained: ReadOptions
    answering: Answering
    header: Header
    part_rows: int


class Scorer(ModelHandler):
    """Beam loads the model once in each process, whose threads then share it."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def load_model(self) -> Predictor:
        job = self._job
        model = load_predictor(job.model, job.size, job.characters)
        if digest(job.model / MANIFEST_NAME) != job.model_digest:  # Workers start at any time.
            raise InputError(f"{job.model} changed while the job ran; run it again")
        return model

    def run_inference(
        self,
        batch: Sequence[Part],
        model: Predictor,
        inference_args: Mapping[str, Any] | None = None,
    ) -> Iterator[Answered]:
        answering, header = self._job.answering, self._job.header
        for part in batch:
            values = (each for some in chunks(part.texts) for each in answering.values(model, some))
            yield Answered(
                part.path, [header.row(*row) for row in zip(part.cells, values, strict=True)]
            )

    def batch_elements_kwargs(self) -> Mapping[str, Any]:
        return {"min_batch_size": 1, "max_batch_size": 1}

    def get_num_bytes(self, batch: Sequence[Part]) -> int:
        """For Beam's metrics, which would otherwise pickle each part to weigh it."""
        return sum(len(text) for part in batch for text in part.texts)


def predict(pipeline: beam.Pipeline, files: Sequence[File], job: Job, share_files: bool) -> None:
    """With `share_files`, the parts of one file can go to different workers."""
    parts = pipeline | beam.Create(files) | "Read" >> beam.FlatMap(_read, job)
    if share_files:
        parts |= beam.Reshuffle()
    parts | RunInference(Scorer(job)) | "Write" >> beam.Map(_write, job.header)


# Beam checks annotations against what it infers, and cannot see into these types.


@beam.typehints.no_annotations
def _read(file: File, job: Job) -> Iterator[Part]:
    source = open_source(file.path, job.options, job.trained, True, job.classes)
    if source.survey.rows != file.rows:
        raise InputError(f"{file.path} changed while the job ran; run it again")
    for path, rows in zip(file.parts, chunks(source.table, job.part_rows), strict=True):
        yield Part(path, [row.cells for row in rows], list(map(source.text, rows)))


@beam.typehints.no_annotations
def _write(part: Answered, header: Header) -> None:
    """The file appears whole, so a runner may safely try a part twice."""
    write_rows(part.rows, header.columns, part.path)
