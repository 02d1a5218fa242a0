"""Gives each request its rights, and keeps out those who can reach even a loopback port: other
sites' pages through a browser on this machine, and the network through a proxy."""

import logging
import re
from collections.abc import Collection
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from antrail.serving.security.access import NO_RIGHTS, SET_A_TOKEN, Keyring, is_loopback
from antrail.serving.security.peers import LocalProxies
from antrail.serving.settings import HttpSettings
from antrail.serving.transport.replies import Problem, json_reply

_SAFETY_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
_FORWARDING_HEADER = re.compile(
    rb"via|forwarded|cdn-loop|x-(forwarded|original|envoy)-.*|.*-(real|client|connecting)-ip"
)
_OTHER_ORIGIN = "A page on another origin may call this API only if it is listed in http.origins."

logger = logging.getLogger(__name__)


class Guard:
    """Sets `scope["rights"]`. The paths in `pages` hold no data, so any origin may ask for them.
    Those in `probes` need no right, so they are answered through a proxy too."""

    def __init__(
        self, app: ASGIApp, settings: HttpSettings, pages: Collection[str], probes: Collection[str]
    ) -> None:
        self._app = app
        self._origins = settings.origins
        self._keyring = Keyring(settings.tokens)
        self._pages = pages
        self._probes = probes
        self._proxies = LocalProxies()
        self._has_warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        sign = await self._sign_of_proxy(scope, headers) if self._keyring.empty else None
        authorization = headers.get("authorization", "")
        scope["rights"] = NO_RIGHTS if sign else self._keyring.rights(authorization)
        app = self._app
        if sign and scope["path"] not in self._probes:
            app = self._refuse_proxy(sign)
        elif not self._is_origin_allowed(scope, headers):
            app = json_reply(Problem(_OTHER_ORIGIN), 403)
        await app(scope, receive, send_safely)

    async def _sign_of_proxy(self, scope: Scope, headers: Headers) -> str | None:
        if sign := _sign_in_head(scope["http_version"], headers):
            return sign
        connection = scope["state"]["connection"]
        if "proxy" not in connection:
            connection["proxy"] = await self._proxies.find(scope["client"], scope["server"])
        proxy = connection["proxy"]
        return f"it comes from {proxy} or from its user account" if proxy else None

    def _refuse_proxy(self, sign: str) -> ASGIApp:
        message = (
            "With no token set, only direct calls from this machine are served, and this one"
            f" looks proxied: {sign}. {SET_A_TOKEN}"
        )
        if not self._has_warned:
            self._has_warned = True
            logger.warning("Refused a request. %s", message)
        return json_reply(Problem(message), 403)

    def _is_origin_allowed(self, scope: Scope, headers: Headers) -> bool:
        # A browser names its origin when it loads a script, and a proxy may have rewritten Host.
        is_page = scope["method"] == "GET" and scope["path"] in self._pages
        return is_page or _from_own_origin(headers) or headers.get("origin") in self._origins


def _sign_in_head(http_version: str, headers: Headers) -> str | None:
    # This also stops a site that points its own name at 127.0.0.1 to become this server's origin.
    if not _is_loopback_host(headers.get("host", "")):
        return "its Host is not a loopback name"
    if http_version == "1.0":
        return "it uses HTTP/1.0"
    for name, _ in headers.raw:
        if _FORWARDING_HEADER.fullmatch(name):
            return f"it has the header {name.decode()}"
    is_browser = "accept-language" in headers and "Mozilla/" in headers.get("user-agent", "")
    if is_browser and headers.get("connection", "").lower() != "keep-alive":
        return "it lacks the Connection header that a browser sends"
    return None


@lru_cache(maxsize=1)
def _is_loopback_host(host: str) -> bool:
    return is_loopback(re.sub(r":\d+$", "", host).removeprefix("[").removesuffix("]"))


def _from_own_origin(headers: Headers) -> bool:
    """Also true of a program that is no browser, since it sends neither header."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] in ("same-origin", "none")
    return "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
