"""Events in. A reply comes only once they are durable, and names each one that was refused."""

import asyncio
import time
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from starlette.exceptions import HTTPException

from antrail.eventlog.codecs.erasures import erasure_of
from antrail.eventlog.formats.events import Event
from antrail.serving.backend.pipeline import Pipeline
from antrail.serving.routes.endpoints import Call, Endpoint, Options, Unsuccessful
from antrail.serving.routes.vetting import Vetted, vet
from antrail.serving.security.access import WRITE_RIGHTS, Right

_LONGEST_WAIT = 10


class IngestOptions(Options, kw_only=True):
    wait: Annotated[
        bool | None,
        Meta(
            description=f"Wait up to {_LONGEST_WAIT} s until queries reflect the events."
            " Left out, only `item` and `forget` events are waited for."
        ),
    ] = None


class Refused(msgspec.Struct):
    """`index` counts a body's events from 0."""

    index: int
    reason: str


class Receipt(msgspec.Struct):
    """Accepted events are durable. `applied` says that queries are known to reflect them."""

    accepted: int
    applied: bool
    refused: list[Refused]

    @property
    def status(self) -> int:
        return 207 if self.refused else 200


class NoneAccepted(Receipt):
    error: str


async def post_events(call: Call, options: IngestOptions) -> Receipt:
    """Take one event, an array or JSON Lines. Each event is checked against the token's rights.
    If none is accepted, the status is 403 or 422."""
    backend = call.backend
    async with backend.body(call.request) as body:
        vetted = await backend.decoding.run(lambda: vet(backend.service.decoder, body, call.rights))
        return await _ingest(call, vetted, options.wait)


async def erase_user(call: Call, options: IngestOptions) -> Receipt:
    """Erase a user, as a `forget` event does."""
    user, engine = call.id(), call.backend.service.engine
    # `/v1/users/ann/` is more likely a slip than the user `ann/`, and must not look like success.
    if "/" in call.request.path_params["id"] and not engine.has_user(user):
        raise HTTPException(404, f"There is no user {user!r}. Write a slash in an id as %2F.")
    forget = Vetted(erasure_of(user), np.zeros(1, np.int64), [], lacks_rights=False)
    return await _ingest(call, forget, options.wait)


async def _ingest(call: Call, vetted: Vetted, wait: bool | None) -> Receipt:
    backend, service = call.backend, call.backend.service
    (accepted, reasons), ticket = await backend.writes.run(
        lambda: (vetted.verdicts(service.engine), service.submit(vetted.batch, vetted.rejects))
    )
    refused = [Refused(*pair) for pair in sorted(reasons.items())]
    if refused and not accepted:
        reply = NoneAccepted(0, False, refused, f"No event was accepted: {refused[0].reason}.")
        raise Unsuccessful(403 if vetted.lacks_rights else 422, reply)
    must_wait = vetted.is_urgent if wait is None else wait
    return Receipt(accepted, must_wait and await _is_applied(service, ticket), refused)


async def _is_applied(service: Pipeline, ticket: int) -> bool:
    deadline = time.monotonic() + _LONGEST_WAIT
    while not service.wait_applied(ticket, 0):
        if time.monotonic() > deadline or service.stopping.is_set():
            return False
        await asyncio.sleep(0.01)
    return True


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/events",
        post_events,
        WRITE_RIGHTS,
        body=Event | list[Event],
        statuses={207: "Some events were accepted and others refused."},
    ),
    Endpoint("DELETE", "/v1/users/{id}", erase_user, Right.ERASE),
]
