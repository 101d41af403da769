"""Mail: a message in a .eml file, or many in a mailbox."""

import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from itertools import groupby
from pathlib import Path
from typing import Any

from ssvae.base.errors import InputError
from ssvae.base.files import format_extension, open_bytes
from ssvae.data.reading.cells import encodable

# With a date or with nothing after it, since some programs leave a body's "From " unescaped.
_SEPARATOR = re.compile(rb"From (\S* +(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*\d:\d\d:\d\d.*)?\s*$")
_ESCAPE = re.compile(rb"^>(?=>*From )")
_PAGE = re.compile("(?i)<html|<!doctype")
# What mail programs mean by these names.
_CODECS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}
_CODECS |= {"windows-874": "cp874", "iso-8859-8-i": "cp1255"}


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
    written = headers.get("subject", "").encode("ascii", "surrogateescape")
    subject = _decoded(written, ["utf-8", *message.get_charsets()], encoding)
    return cells | {
        "subject": str(message.policy.header_fetch_parse("subject", subject)),
        "body": _body(message, encoding),
    }


def _body(part: Any, encoding: str | None) -> str:
    if not part.is_multipart():
        return _text(part, encoding)
    parts = part.get_payload()
    if part.get_content_subtype() == "alternative":
        parts = sorted(parts, key=lambda each: each.get_content_type() != "text/plain")
        return next(filter(None, (_body(each, encoding) for each in parts)), "")
    # An inline picture cuts a text in two. An attached message counts only if it came alone.
    inline = [each for each in parts if not each.is_attachment()]
    messages = [each for each in parts if each.get_content_type() == "message/rfc822"]
    texts = [_body(x, encoding) for x in inline if not (x in messages or x.get_filename())]
    texts = texts if any(texts) else [_body(each, encoding) for each in messages or inline]
    return "\n\n".join(filter(None, texts))


def _text(part: Any, encoding: str | None) -> str:
    kind = part.get_content_type()
    # A multipart comes here if its boundary is missing.
    if kind not in ("text/plain", "text/html") and not kind.startswith("multipart/"):
        return ""
    text = _decoded(part.get_payload(decode=True), [part.get_content_charset(), "utf-8"], encoding)
    text = text.replace("\r\n", "\n").strip()
    # Cleaning must tell HTML from a text about it, and only here is that certain.
    is_fragment = kind == "text/html" and text and not _PAGE.match(text)
    return f"<html>\n{text}\n</html>" if is_fragment else text


def _decoded(content: bytes, charsets: list[str | None], encoding: str | None) -> str:
    for name in filter(None, charsets):
        with suppress(ValueError, LookupError):
            return content.decode(_CODECS.get(name, name))
    return content.decode(encoding, "replace") if encoding else content.decode()
