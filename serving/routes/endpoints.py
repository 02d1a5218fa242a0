"""An endpoint is declared once. Its routing, checks and OpenAPI entry follow from that."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, get_origin, get_type_hints
from urllib.parse import parse_qs, unquote

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from antrail.consumers.journal.errors import Overloaded
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import LogUnavailable
from antrail.serving.backend.monitor import Monitor
from antrail.serving.backend.pipeline import Pipeline
from antrail.serving.backend.queues import Backend
from antrail.serving.security.access import NO_RIGHTS, Right
from antrail.serving.transport.replies import Problem, json_reply
from antrail.state.queries.reader import StateReader

_ABOUT_THE_SERVICE = ("/v1/status", "/metrics")
_RESTORE_PATIENCE = 5


class Options(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The parameters of a request. A misspelt filter is an error, not an unfiltered list."""


class Unsuccessful(Exception):
    """A failure whose reply holds more than a `Problem` does."""

    def __init__(self, status: int, reply: msgspec.Struct) -> None:
        self.status = status
        self.reply = reply


class Call(NamedTuple):
    backend: Backend
    monitor: Monitor
    request: Request
    rights: Right

    def id(self, name: str = "id") -> str:
        return unquote(self.request.path_params[name], errors="strict")

    async def read[T](self, query: Callable[[StateReader], T], *, is_slow: bool = False) -> T:
        """A query is slow if it may read most of the state."""
        return await self.backend.reads.run(query, is_slow)


@dataclass(frozen=True)
class Endpoint:
    """`handler(call, options)` gives the description by its docstring and the types by its hints.

    A caller needs one of `rights`. The options come from the query string, unless they are the
    `body`. The reply's `status` attribute, if it has one, is 200 or a key of `statuses`.
    """

    method: str
    path: str
    handler: Callable[[Call, Any], Awaitable[Any]]
    rights: Right = Right.READ
    body: Any = None
    statuses: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def options(self) -> type[Options]:
        options: type[Options] = get_type_hints(self.handler)["options"]
        return options

    @cached_property
    def reply(self) -> Any:
        return get_type_hints(self.handler)["return"]

    async def answer(self, call: Call) -> Response:
        try:
            self._authorise(call.rights)
            if self.reads_state:
                await _until_restored(call.backend.service)
            reply = await self.handler(call, await self._read_options(call))
        except HTTPException as error:
            return json_reply(Problem(error.detail), error.status_code)
        except Unsuccessful as error:
            return json_reply(error.reply, error.status)
        except ClientDisconnect:
            return json_reply(Problem("The body was cut short."), 400)
        except Overloaded as error:
            return json_reply(Problem(str(error)), 429)
        except LogUnavailable as error:
            return json_reply(Problem(str(error)), 503)
        except (AntrailError, msgspec.DecodeError, UnicodeError) as error:
            return json_reply(Problem(str(error)), 422)
        if isinstance(reply, Response):
            return reply
        return json_reply(reply, getattr(reply, "status", 200))

    @cached_property
    def reads_state(self) -> bool:
        return self.rights is Right.READ and self.path not in _ABOUT_THE_SERVICE

    def _authorise(self, rights: Right) -> None:
        if self.rights is NO_RIGHTS or self.rights & rights:
            return
        if rights is NO_RIGHTS:
            raise HTTPException(401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
        raise HTTPException(403, f"This token lacks the {self.rights} right.")

    async def _read_options(self, call: Call) -> Options:
        query = call.request.scope["query_string"].decode()
        given = parse_qs(query, keep_blank_values=True, errors="strict")
        if self.body is not self.options:
            return msgspec.convert(self._unwrap(given), self.options, strict=False)
        if given:
            raise HTTPException(422, "This request takes its parameters in the JSON body.")
        async with call.backend.body(call.request) as body:
            options: Options = msgspec.json.decode(body or b"{}", type=self.options)
        return options

    def _unwrap(self, given: dict[str, list[str]]) -> dict[str, str | list[str]]:
        if unknown := given.keys() - self._is_list.keys():
            known = ", ".join(self._is_list) or "none"
            raise HTTPException(422, f"There is no parameter {min(unknown)!r}. It takes {known}.")
        return {name: texts if self._is_list[name] else texts[-1] for name, texts in given.items()}

    @cached_property
    def _is_list(self) -> dict[str, bool]:
        hints = get_type_hints(self.options)
        return {
            option.encode_name: get_origin(hints[option.name]) is list
            for option in msgspec.structs.fields(self.options)
        }


async def _until_restored(service: Pipeline) -> None:
    """After a crash, the checkpoint may hold a user whom the journal has erased since."""
    deadline = time.monotonic() + _RESTORE_PATIENCE
    while not service.is_restored:
        if time.monotonic() > deadline:
            raise HTTPException(503, "The state is being restored from the journal.")
        await asyncio.sleep(0.01)
