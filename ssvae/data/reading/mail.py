"""Mail: a message in a .eml file, or many in a mailbox."""

import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from itertools import groupby
from pathlib import Path
from typing import cast

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension, open_bytes

# With a time or with nothing after it, since some programs leave a body's "From " unescaped.
_SEPARATOR = re.compile(rb"From (\S* +\w{3},? .*\d:\d\d.*)?\s*$")
_ESCAPE = re.compile(rb"^>(?=>*From )")


def is_mail(path: Path) -> bool:
    with open_bytes(path) as file:
        first = file.readline(1000)
    return format_extension(path) in (".eml", ".mbox") or bool(_SEPARATOR.match(first))


def read_mail(path: Path, encoding: str | None) -> Iterator[dict[str, str]]:
    """Each message's cells. `encoding` is for those that declare none, or a wrong one."""
    with open_bytes(path) as file:
        runs = groupby(file, lambda line: bool(_SEPARATOR.match(line)))
        messages = (b"".join(_ESCAPE.sub(b"", x) for x in run) for skip, run in runs if not skip)
        is_one = format_extension(path) == ".eml"
        for number, content in enumerate([file.read()] if is_one else messages, start=1):
            try:
                yield _cells(content.removeprefix(b"\xef\xbb\xbf").lstrip(), encoding or "utf-8")
            except (UnicodeError, LookupError) as error:
                raise InputError(
                    f"{path}, message {number}: not in the character set that it declares; name "
                    "that of such messages with --encoding, such as cp1252"
                ) from error


def _cells(content: bytes, encoding: str) -> dict[str, str]:
    message = email.message_from_bytes(content, EmailMessage, policy=email.policy.default)
    # As they are written, since real addresses and ids often break the parser's grammar.
    headers = {name.lower(): value.strip() for name, value in message.raw_items()}
    cells = {name: headers.get(name, "") for name in ("message-id", "date", "from")}
    parts = (message.get_body((kind,)) for kind in ("plain", "html"))
    bodies = (_text(part, encoding).strip() for part in parts if part is not None)
    return cells | {
        "subject": str(message["subject"] or ""),
        "body": next(filter(None, bodies), ""),
    }


def _text(part: EmailMessage, encoding: str) -> str:
    content = cast(bytes, part.get_payload(decode=True))
    try:
        return content.decode(part.get_content_charset(encoding)).replace("\r\n", "\n")
    except (UnicodeError, LookupError):
        return content.decode(encoding).replace("\r\n", "\n")
