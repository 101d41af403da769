"""Several files as one stream of examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ssvae.errors import InputError
from ssvae.examples import DataSummary, Example
from ssvae.reading.options import ReadOptions
from ssvae.reading.source import Source, open_source


@dataclass(frozen=True)
class Data:
    sources: Sequence[Source]

    @property
    def text_column(self) -> str:
        return self.sources[0].text_column

    @property
    def label_column(self) -> str | None:
        return next((source.label_column for source in self.sources if source.label_column), None)

    @property
    def layout(self) -> dict[str, str | None]:
        """`ReadOptions` fields. A model keeps them, to read later files in the same way."""
        return {
            "text_column": self.text_column,
            "label_column": self.label_column,
            "label_separator": self.sources[0].label_separator,
        }

    def examples(self) -> Iterator[Example]:
        multi_label = any(source.multi_label for source in self.sources)
        for source in self.sources:
            for example in source.examples():
                if multi_label and isinstance(example.label, str):
                    example = example._replace(label=(example.label,))
                yield example

    def summary(self) -> DataSummary:
        return DataSummary.of(example.label for example in self.examples())


def open_data(
    paths: Sequence[Path],
    options: ReadOptions,
    unlabeled: Sequence[Path] = (),
    *,
    preferred: ReadOptions | None = None,
) -> Data:
    """Reads each file once, to find its columns and any malformed row.

    Args:
        paths: Files whose labels are used.
        options: What the user said about the files.
        unlabeled: Files whose labels are ignored.
        preferred: Columns to take where `options` names none and a file has them. By default
            these are the columns of the files before it.
    """
    if not paths and not unlabeled:
        raise InputError("no data files were given")
    sources: list[Source] = []
    for index, path in enumerate([*paths, *unlabeled]):
        like = ReadOptions()
        if sources:
            like = ReadOptions(sources[0].text_column, Data(sources).label_column)
        sources.append(open_source(path, options, preferred or like, labeled=index < len(paths)))
    return Data(sources)
