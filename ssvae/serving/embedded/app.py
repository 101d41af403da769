"""The routes of TF Serving's REST API: predict, status, metadata and metrics."""

import asyncio
import traceback
from collections.abc import Mapping
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ssvae.serving.embedded.batching import Batcher
from ssvae.serving.embedded.bodies import EarlyResponse, Room, TooLarge, read_body
from ssvae.serving.embedded.monitoring import Metrics
from ssvae.serving.embedded.predict_json import read_request, write_answer
from ssvae.serving.embedded.servable import Refusal, Tensor
from ssvae.serving.embedded.versions import Version, Versions
from ssvae.serving.server import METRICS_PATH, MODEL_NAME, MODEL_PATH

Json = dict[str, Any]


def make_app(versions: Versions) -> Starlette:
    batcher, room, metrics = Batcher(), Room(), Metrics(versions)

    def chosen(request: Request) -> Version:
        version = versions.current
        if not _allows(request, version.number):
            raise Refusal(f"that version is not loaded; version {version.number} is", 404)
        return version

    async def predict(request: Request) -> Response:
        with metrics.request():
            return await answer(request)

    async def answer(request: Request) -> Response:
        with room.share() as claim:
            body = await read_body(request, claim)
            # One version answers the whole request, even if another takes over meanwhile.
            model = chosen(request).model
            signature, inputs, by_rows = read_request(body, model.signatures)
            outputs = await batcher.answer(model, signature, inputs, request.is_disconnected)
        metrics.count(outputs)
        parts = []
        for part in write_answer(outputs, by_rows):
            parts.append(part)
            await asyncio.sleep(0)  # Lets other requests in.
        return Response(b"".join(parts), media_type="application/json")

    async def status(request: Request) -> Response:
        states = {
            number: _state("END", "UNKNOWN", failure.reason)
            for number, failure in versions.failures.items()
        }
        states[versions.current.number] = _state("AVAILABLE", "OK", "")
        listed = [
            {"version": str(number), **states[number]}
            for number in sorted(states, reverse=True)
            if _allows(request, number)
        ]
        if not listed:
            raise Refusal("that version is not loaded", 404)
        return JSONResponse({"model_version_status": listed})

    async def metadata(request: Request) -> Response:
        return JSONResponse(_metadata(chosen(request)))

    async def monitoring(_: Request) -> Response:
        return Response(metrics.page(), media_type="text/plain; version=0.0.4")

    routes = [
        Route(path + ending, endpoint, methods=[method])
        for method, ending, endpoint in (
            ("POST", ":predict", predict),
            ("GET", "/metadata", metadata),
            ("GET", "", status),
        )
        for path in (MODEL_PATH, MODEL_PATH + "/versions/{version}")
    ]
    routes.append(Route(METRICS_PATH, monitoring))
    handlers = {Refusal: _refused, HTTPException: _unrouted, Exception: _crashed}
    return Starlette(routes=routes, exception_handlers=handlers)  # type: ignore[arg-type]


def _allows(request: Request, number: int) -> bool:
    asked = request.path_params.get("version")
    return asked is None or asked.lstrip("0") == str(number).lstrip("0")


def _state(state: str, code: str, message: str) -> Json:
    return {"state": state, "status": {"error_code": code, "error_message": message}}


def _metadata(version: Version) -> Json:
    def described(tensors: Mapping[str, Tensor]) -> Json:
        return {
            key: {
                "dtype": tensor.dtype,
                "tensor_shape": {
                    "dim": [{"size": str(size), "name": ""} for size in tensor.shape],
                    "unknown_rank": False,
                },
                "name": tensor.name,
            }
            for key, tensor in tensors.items()
        }

    signatures = {
        name: {
            "inputs": described(signature.inputs),
            "outputs": described(signature.outputs),
            "method_name": "tensorflow/serving/predict",
            "defaults": {},
        }
        for name, signature in sorted(version.model.signatures.items())
    }
    return {
        "model_spec": {"name": MODEL_NAME, "signature_name": "", "version": str(version.number)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


async def _refused(_: Request, refusal: Refusal) -> Response:
    traceback.clear_frames(refusal.__traceback__)  # They hold the body, and the answer may wait.
    is_early = isinstance(refusal, TooLarge) and refusal.is_arriving
    return (EarlyResponse if is_early else JSONResponse)({"error": str(refusal)}, refusal.status)


async def _unrouted(_: Request, error: HTTPException) -> Response:
    message = (
        f"use POST {MODEL_PATH}:predict, or GET {MODEL_PATH}, {MODEL_PATH}/metadata or "
        f"{METRICS_PATH}"
    )
    return JSONResponse({"error": message}, error.status_code, error.headers)


async def _crashed(_: Request, __: Exception) -> Response:
    return JSONResponse({"error": "the server failed, and has logged why"}, 500)
