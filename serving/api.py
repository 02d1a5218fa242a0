"""The ASGI application: the endpoints, their OpenAPI document and the dashboard's files."""

import time
from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from antrail.serving import explorer, health, ingest, queries
from antrail.serving.access import Keyring
from antrail.serving.backend import Backend
from antrail.serving.endpoints import Call, Endpoint
from antrail.serving.guard import Guard
from antrail.serving.monitor import Monitor
from antrail.serving.openapi import openapi_document
from antrail.serving.replies import Problem, json_reply
from antrail.serving.settings import HttpSettings

ENDPOINTS = [*queries.ENDPOINTS, *ingest.ENDPOINTS, *explorer.ENDPOINTS, *health.ENDPOINTS]

_STATIC = Path(__file__).resolve().parent / "static"


def build_app(backend: Backend, monitor: Monitor, settings: HttpSettings) -> ASGIApp:
    keyring = Keyring(settings.tokens)

    def route(endpoint: Endpoint) -> Route:
        async def answer(request: Request) -> Response:
            started = time.perf_counter()
            rights = keyring.rights(request.headers.get("authorization", ""))
            response = await endpoint.answer(Call(backend, monitor, request, rights))
            series = monitor.latency.labels(endpoint.method, endpoint.path, response.status_code)
            series.observe(time.perf_counter() - started)
            return response

        # A slash in an id should be escaped, but some proxies undo that.
        return Route(endpoint.path.replace("}", ":path}"), answer, methods=[endpoint.method])

    routes = [
        *map(route, ENDPOINTS),
        _page("/", lambda: FileResponse(_STATIC / "index.html")),
        _page("/docs", lambda: FileResponse(_STATIC / "docs.html")),
        _page("/openapi.json", lambda: json_reply(openapi_document(ENDPOINTS))),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    routing = Starlette(routes=routes, exception_handlers={HTTPException: _no_route})
    routing.router.redirect_slashes = False
    app = _by_raw_path(routing)
    if settings.origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    return Guard(app, settings)


def _page(path: str, response: Callable[[], Response]) -> Route:
    return Route(path, lambda _: response())


def _by_raw_path(app: ASGIApp) -> ASGIApp:
    """Route before unescaping, so that the user `a/similar` is not the users similar to `a`."""

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "path": scope["raw_path"].decode(errors="replace")}, receive, send)

    return routed


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    problem = Problem(f"{error.detail}. /docs lists the routes.")
    return json_reply(problem, error.status_code, error.headers)
