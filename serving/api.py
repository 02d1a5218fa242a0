"""The ASGI application: the endpoints, their OpenAPI document and the dashboard's files."""

import time
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from antrail.eventlog.formats.reasons import WORDINGS
from antrail.serving.backend.monitor import Monitor
from antrail.serving.backend.queues import Backend
from antrail.serving.routes import explorer, health, ingest, queries
from antrail.serving.routes.endpoints import Call, Endpoint
from antrail.serving.routes.openapi import openapi_document
from antrail.serving.security.access import NO_RIGHTS
from antrail.serving.security.guard import Guard
from antrail.serving.settings import HttpSettings
from antrail.serving.transport.replies import Problem, json_reply

ENDPOINTS = [*queries.ENDPOINTS, *ingest.ENDPOINTS, *explorer.ENDPOINTS, *health.ENDPOINTS]

_STATIC = Path(__file__).resolve().parent / "static"
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def build_app(backend: Backend, monitor: Monitor, settings: HttpSettings) -> ASGIApp:
    def route(endpoint: Endpoint) -> Route:
        async def answer(request: Request) -> Response:
            started = time.perf_counter()
            rights = request.scope["rights"]
            response = await endpoint.answer(Call(backend, monitor, request, rights))
            series = monitor.latency.labels(endpoint.method, endpoint.path, response.status_code)
            series.observe(time.perf_counter() - started)
            return response

        # A slash in an id should be escaped, but some proxies undo that.
        return Route(endpoint.path.replace("}", ":path}"), answer, methods=[endpoint.method])

    pages = _pages()
    routes = [*map(route, ENDPOINTS), *pages]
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
    probes = {endpoint.path for endpoint in ENDPOINTS if endpoint.rights is NO_RIGHTS}
    return Guard(app, settings, {page.path for page in pages}, probes)


def _pages() -> list[Route]:
    """They are served from memory, or a slow reader would hold a second file descriptor."""
    files = {f"/static/{file.name}": file for file in _STATIC.iterdir()}
    files |= {"/": _STATIC / "index.html", "/docs": _STATIC / "docs.html"}
    pages = [
        _page(path, file.read_bytes(), _MEDIA_TYPES[file.suffix])
        for path, file in files.items()
        if file.suffix in _MEDIA_TYPES
    ]
    schema = msgspec.json.encode(openapi_document(ENDPOINTS))
    return [
        *pages,
        _page("/openapi.json", schema, "application/json"),
        _page("/static/reasons.json", msgspec.json.encode(WORDINGS), "application/json"),
    ]


def _page(path: str, content: bytes, media_type: str) -> Route:
    async def answer(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, answer)


def _by_raw_path(app: ASGIApp) -> ASGIApp:
    """Route before unescaping, so that the user `a/similar` is not the users similar to `a`."""

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "path": scope["raw_path"].decode(errors="replace")}, receive, send)

    return routed


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    problem = Problem(f"{error.detail}. /docs lists the routes.")
    return json_reply(problem, error.status_code, error.headers)
