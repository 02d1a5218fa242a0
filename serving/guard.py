"""Keeps other sites' pages out: a browser on this machine can reach even a loopback port."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from antrail.serving.access import Keyring, is_loopback
from antrail.serving.replies import Problem, json_reply
from antrail.serving.settings import HttpSettings

_PAGES = ("/", "/docs")
_SAFETY_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    def __init__(self, app: ASGIApp, settings: HttpSettings) -> None:
        self._app = app
        self._origins = settings.origins
        self._local_only = Keyring(settings.tokens).empty

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        objection = self._objection(scope)
        app = json_reply(Problem(objection), 403) if objection else self._app
        await app(scope, receive, send_safely)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        # A site can point its own name at 127.0.0.1, and so become this server's origin.
        if self._local_only and not is_loopback(_host_name(headers.get("host", ""))):
            return "With no token set, only localhost is served. Set http.tokens.admin."
        is_page = scope["method"] == "GET" and scope["path"] in _PAGES
        if is_page or _from_own_origin(headers) or headers.get("origin") in self._origins:
            return None
        return "A page on another origin may call this API only if it is listed in http.origins."


def _host_name(host: str) -> str:
    return re.sub(r":\d+$", "", host).removeprefix("[").removesuffix("]")


def _from_own_origin(headers: Headers) -> bool:
    """Also true of a program that is no browser, since it sends neither header."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] in ("same-origin", "none")
    return "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
