"""Rasa's intents and their examples: in YAML, or in its older Markdown."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension
from ssvae.base.limits import LARGEST_DOCUMENT
from ssvae.data.reading.lines import read_start
from ssvae.data.reading.rows import Row, Table

_ENTITY = re.compile(r"\[([^\]\[]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\]\[]+\])")
_ITEM = re.compile(r"^\s*[-*+](.*\S)", re.MULTILINE)
_SECTION = re.compile(r"^## *intent:(.+)((?:\n(?!##).*)*)", re.MULTILINE)


class Rasa(Table):
    def __init__(self, path: Path, encoding: str) -> None:
        self.notes, text = ["in Rasa's layout"], read_start(path, encoding, LARGEST_DOCUMENT)
        try:
            if format_extension(path) in (".yml", ".yaml") or not _SECTION.search(text):
                # This loader builds only strings, so the intent `no` does not become False.
                blocks = yaml.load(text, yaml.BaseLoader)["nlu"]
                intents = [(x["intent"], x.get("examples", "")) for x in blocks if "intent" in x]
            else:
                intents = _SECTION.findall(re.sub(r"(?s)<!--.*?-->", "", text))
            self.rows = [
                {"text": _ENTITY.sub(r"\1", each).strip(), "intent": name.strip()}
                for name, given in intents
                for each in (
                    _ITEM.findall(given) if isinstance(given, str) else [x["text"] for x in given]
                )
            ]
        except yaml.YAMLError as error:
            raise InputError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from error
        except (AttributeError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path} has no `nlu:` list of Rasa's intents and examples") from error

    @staticmethod
    def wrote(path: Path, start: str) -> bool:
        is_yaml = format_extension(path) in (".yml", ".yaml")
        return is_yaml or bool(re.search(r"^(nlu:\s*$|## *intent:)", start[:2000], re.MULTILINE))

    def __iter__(self) -> Iterator[Row]:
        return (Row(number, cells) for number, cells in enumerate(self.rows, start=1))
