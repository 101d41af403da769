"""fastText's lines, in which any word that begins with `__label__` is a label."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ssvae.data.reading.delimited import lone_cells
from ssvae.data.reading.lines import read_lines
from ssvae.data.reading.names import is_known_name
from ssvae.data.reading.rows import Row, Table
from ssvae.data.reading.tools.export import one_or_list

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<![^\s,]){_PREFIX}(\S+?)(?:,(?={_PREFIX})|(?: ?,)?(?:\s+|$))")
_LONE_LABEL = re.compile(rf'(?<![^\s"]){_PREFIX}[^\s,;|]+,?(?!\S)')
# doccano writes the lines as a CSV of one column, and each ends in a space or in comments.
_DOCCANO = re.compile(rf'^"({_PREFIX}| .*( |__comment__.*)"\r?$)', re.MULTILINE)
_COMMENTS = re.compile(r"(?s) __comment__.*")


class FastText(Table):
    def __init__(self, path: Path, encoding: str, start: str, classes: Collection[str]) -> None:
        self.path, self.encoding, self.notes = path, encoding, ["in fastText's layout"]
        self.is_quoted = bool(_DOCCANO.search(start))
        # A model that learnt such a file as a table knows its classes with the prefix.
        self.prefix = _PREFIX * any(name.startswith(_PREFIX) for name in classes)

    @staticmethod
    def wrote(start: str, usual_delimiter: str | None) -> bool:
        """A table may have such labels in a column, and is still a table."""
        first = start.lstrip().partition("\n")[0]
        has_header = any(is_known_name(cell, ()) for cell in re.split("[,;|\t]", first))
        is_table = has_header or (usual_delimiter is not None and usual_delimiter in first)
        return _PREFIX in start and not is_table and bool(_LONE_LABEL.search(start))

    def __iter__(self) -> Iterator[Row]:
        lines = enumerate(read_lines(self.path, self.encoding), start=1)
        for number, line in lone_cells(self.path, self.encoding) if self.is_quoted else lines:
            line = _COMMENTS.sub("", line)
            names = [self.prefix + name for name in _LABEL.findall(line)]
            label = one_or_list(names) if names else ""
            yield Row(number, {"text": _LABEL.sub("", line).strip(), "label": label})
