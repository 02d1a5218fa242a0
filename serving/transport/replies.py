"""JSON replies, and the errors that become them."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

_ADVICE = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


class Problem(msgspec.Struct):
    """Why a request was not carried out."""

    error: str


def json_reply(
    body: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    headers = {**_ADVICE.get(status, {}), **(headers or {})}
    return Response(msgspec.json.encode(body), status, headers, "application/json")
