"""Reads a text a line on standard input, and prints a JSON object for each."""

import argparse
import json
import os
import sys
from collections.abc import Iterator

from .classifier import Classifier

_BYTES_AT_ONCE = 2**16
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(classifier: Classifier) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--top-k", metavar="K", type=count, help="give only the K likeliest classes, in order")
    for flag, key in {"--min-confidence": "confidence", "--in-scope": "in_scope"}.items():
        add(flag, metavar="P", type=probability, default=0.0, help=f"no prediction if {key} < P")
    add("--jsonl", action="store_true", help="each line is JSON: a string, or an object of columns")
    args = parser.parse_args()
    read = json.loads if vars(args).pop("jsonl") else str
    if args.in_scope and not classifier.has_scope:
        parser.error("this model has no in_scope: an earlier version trained it")
    try:
        for texts in _arriving_lines():
            for row in classifier.predict(map(read, texts), **vars(args)):
                line = json.dumps(row, ensure_ascii=False) + "\n"
                sys.stdout.buffer.write(line.encode(errors="backslashreplace"))
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (TypeError, ValueError) as error:
        parser.exit(2, f"error: a line is not a text: {error}\n")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1, such as 0.8")
    return float(text)


def _arriving_lines() -> Iterator[list[str]]:
    """As many as have come, so a file is read in batches, and a lone line waits for no other."""
    waiting = bytearray()
    while block := os.read(sys.stdin.fileno(), _BYTES_AT_ONCE):
        waiting += block
        if b"\n" in block:
            *lines, waiting = waiting.split(b"\n")
            yield [_text_of(line) for line in lines]
    if waiting:
        yield [_text_of(waiting)]


def _text_of(line: bytearray) -> str:
    return line.decode("utf-8-sig", errors="replace").removesuffix("\r")
