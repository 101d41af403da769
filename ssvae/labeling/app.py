"""The page's routes. They all run in one thread, so each sees the session whole."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ssvae.base.errors import InputError
from ssvae.labeling import views
from ssvae.labeling.background import Background
from ssvae.labeling.session import Session
from ssvae.labeling.state import State

PAGE = Path(__file__).with_name("page")
_ACTIONS = ("label", "skip", "undo", "add_class", "rename", "delete", "split")
_SETTINGS = ("allow_several", "set_batches")
_VIEWS = (views.groups, views.labels, views.review, views.search, views.split, views.progress)

Endpoint = Callable[[Request], Awaitable[Response]]


def make_app(
    session: Session,
    background: Background,
    about: Callable[[State], views.Json],
    stop: Callable[[], None],
) -> Starlette:
    """What `about` gives is passed on to the page, and `stop` ends the server."""

    def overview() -> views.Json:
        return (
            views.overview(session) | {"model": background.status._asdict()} | about(session.state)
        )

    async def state(_: Request) -> Response:
        if session.follow_edits():
            background.wake()
        return JSONResponse(overview())

    def acting(action: Callable[..., None]) -> Endpoint:
        async def act(request: Request) -> Response:
            try:
                arguments = await request.json()
            except ValueError:
                raise InputError("the request is not JSON") from None
            session.follow_edits()
            _call(action, arguments)
            background.wake()
            return JSONResponse(overview())

        return act

    def showing(view: Callable[..., views.Json]) -> Endpoint:
        async def show(request: Request) -> Response:
            return JSONResponse(_call(partial(view, session), dict(request.query_params)))

        return show

    async def finish(_: Request) -> Response:
        background.finish()
        while not background.is_over:
            await asyncio.sleep(0.1)
        return JSONResponse(overview(), background=BackgroundTask(stop))

    routes = [
        Route("/api/state", state),
        Route("/api/finish", finish, methods=["POST"]),
        *(
            Route(f"/api/{name}", acting(validate_call(getattr(session, name))), methods=["POST"])
            for name in (*_ACTIONS, *_SETTINGS)
        ),
        *(Route(f"/api/{view.__name__}", showing(view)) for view in _VIEWS),
        Mount("/", StaticFiles(directory=PAGE, html=True)),
    ]
    return Starlette(routes=routes, exception_handlers={InputError: _refused, OSError: _unwritten})


def _call(function: Callable[..., Any], arguments: Any) -> Any:
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError as error:
        raise InputError(str(error)) from None
    try:
        return function(**arguments)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"]) from None


async def _refused(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 400)


async def _unwritten(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": f"the folder cannot be written to ({error})"}, 507)
