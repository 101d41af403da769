"""Mail: a message in a .eml file, or many in a mailbox."""

import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage, MIMEPart
from itertools import groupby
from pathlib import Path
from typing import cast

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension, open_bytes
from ssvae.data.reading.cells import encodable

# With a date or with nothing after it, since some programs leave a body's "From " unescaped.
_SEPARATOR = re.compile(rb"From (\S* +(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*\d:\d\d:\d\d.*)?\s*$")
_ESCAPE = re.compile(rb"^>(?=>*From )")
# What mail programs mean by these names.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}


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
                yield _cells(content.removeprefix(b"\xef\xbb\xbf").lstrip(), encoding)
            except (UnicodeError, LookupError) as error:
                raise InputError(
                    f"{path}, message {number}: not in the character set that it declares; name "
                    "that of such messages with --encoding, such as cp1252"
                ) from error


def _cells(content: bytes, encoding: str | None) -> dict[str, str]:
    message = email.message_from_bytes(content, EmailMessage, policy=email.policy.default)
    # As they are written, since real addresses and ids often break the parser's grammar.
    headers = {name.lower(): value.strip() for name, value in message.raw_items()}
    cells = {name: encodable(headers.get(name, "")) for name in ("message-id", "date", "from")}
    parts = (message.get_body((kind,)) for kind in ("plain", "html"))
    bodies = (
        _text(part, encoding).replace("\r\n", "\n").strip() for part in parts if part is not None
    )
    return cells | {
        "subject": str(message["subject"] or ""),
        "body": next(filter(None, bodies), ""),
    }


def _text(part: MIMEPart, encoding: str | None) -> str:
    content, declared = cast(bytes, part.get_payload(decode=True)), part.get_content_charset("")
    try:
        return content.decode(_SUPERSETS.get(declared, declared))
    except (UnicodeError, LookupError):
        return content.decode(encoding, "replace") if encoding else content.decode()
