"""Reads a request's body, within limits of size and time."""

import asyncio
import gzip
import io
import zlib
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from ssvae.serving.embedded.servable import Refusal

LARGEST_BODY = 16_000_000  # bytes, before and after decompression
BODY_SECONDS = 60.0


class TooLarge(Refusal):
    def __init__(self, is_arriving: bool) -> None:
        super().__init__(f"the body is past the limit of {LARGEST_BODY:,} bytes", 413)
        self.is_arriving = is_arriving


class EarlyResponse(JSONResponse):
    """Goes out at once, and then discards the rest of the body.

    To close a connection with unread data would reset it, and the client would lose the message.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def discard() -> None:
            while (await receive()).get("more_body"):
                pass

        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(discard(), BODY_SECONDS)
        await send({"type": "http.response.body"})


async def read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise TooLarge(is_arriving=True)
    try:
        body = await asyncio.wait_for(_receive(request), BODY_SECONDS)
    except asyncio.TimeoutError:
        raise Refusal(f"the body did not arrive within {BODY_SECONDS:g} s", 408) from None
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise Refusal("the only Content-Encoding that is accepted is gzip", 415)
    return _unzipped(body) if encoding == "gzip" else body


async def _receive(request: Request) -> bytes:
    body, is_arriving = bytearray(), True
    while is_arriving:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise Refusal("the client has gone")
        body += message.get("body", b"")
        is_arriving = message.get("more_body", False)
        if len(body) > LARGEST_BODY:
            raise TooLarge(is_arriving)
    return bytes(body)


def _unzipped(body: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            content = file.read(LARGEST_BODY + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Refusal("the gzipped body is cut short or damaged") from error
    if len(content) > LARGEST_BODY:
        raise TooLarge(is_arriving=False)
    return content
