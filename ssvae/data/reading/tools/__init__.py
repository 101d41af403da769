"""Labelling tools' exports. Each tool has one adapter, which knows the layout that it writes."""

from itertools import islice
from pathlib import Path

from ssvae.data.reading.rows import SUGGESTED, Table
from ssvae.data.reading.tools.argilla import Argilla
from ssvae.data.reading.tools.doccano import Doccano
from ssvae.data.reading.tools.export import Export
from ssvae.data.reading.tools.label_studio import LabelStudioTable, LabelStudioTasks
from ssvae.data.reading.tools.prodigy import Prodigy
from ssvae.data.reading.tools.spacy import Spacy

_TOOLS: list[type[Export]] = [LabelStudioTasks, LabelStudioTable, Argilla, Doccano, Prodigy, Spacy]
_SAMPLE_ROWS = 1000


def adapted(path: Path, table: Table) -> Table:
    """The table as its tool meant it, or as it is if no tool wrote it."""
    sample = [row.cells for row in islice(table, _SAMPLE_ROWS) if not row.is_empty]
    # A sheet from `ssvae suggest` copies a tool's columns, but its labels were typed afterwards.
    if not sample or SUGGESTED in sample[0]:
        return table
    return next((tool(path, table) for tool in _TOOLS if tool.wrote(sample)), table)
