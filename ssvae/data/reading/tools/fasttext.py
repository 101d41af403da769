"""fastText's lines, in which any word that begins with `__label__` is a label."""

import re
from collections.abc import Collection, Iterator

from ssvae.data.reading.names import is_known_name
from ssvae.data.reading.plain_text import Lines
from ssvae.data.reading.rows import Row
from ssvae.data.reading.tools.export import one_or_list

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)\s*")
_LONE_LABEL = re.compile(rf"(?<!\S){_PREFIX}[^\s,;|]+(?!\S)")


class FastText:
    def __init__(self, lines: Lines, classes: Collection[str]) -> None:
        self.lines = lines
        self.notes = lines.notes  # which it adds to as it reads
        self.notes[:] = ["in fastText's layout"]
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
        for row in self.lines:
            line = row.cells["text"]
            names = [self.prefix + name for name in _LABEL.findall(line)]
            label = one_or_list(names) if names else ""
            yield Row(row.line, {"text": _LABEL.sub("", line).strip(), "label": label})
