"""Sorts a body's events into those for the log and those that are refused."""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from antrail.consumers.service import Service
from antrail.eventlog.batch import Kind
from antrail.eventlog.decoding import EventDecoder, Refusal
from antrail.eventlog.events import now
from antrail.serving.access import WRITE_RIGHTS, Right, right_to_post
from antrail.state.engine import Outcome


class Vetted(NamedTuple):
    """`batch` goes to the log, including what the engine will refuse and then report itself.
    `rejects` are the other refusals, and `reasons` has all of them by the event's index."""

    batch: pa.RecordBatch
    rejects: list[Refusal]
    reasons: dict[int, str]
    accepted: int
    lacks_rights: bool
    # It changes the catalogue or erases a user.
    is_urgent: bool


class _Typed(msgspec.Struct):
    type: str | None = None


def vet(service: Service, body: bytes, rights: Right) -> Vetted:
    batch, _, events, refusals = service.decoder.decode_body(body, now())
    rejects = [_disarmed(refusal, service.decoder, rights) for refusal in refusals]
    kinds = batch["kind"].to_numpy()
    allowed = np.array([right_to_post(kind) in rights for kind in Kind])[kinds]
    if not allowed.all():
        forbidden = dict(zip(events[~allowed].tolist(), kinds[~allowed].tolist(), strict=True))
        rejects += [
            Refusal(0, event, f"the token lacks the {right_to_post(Kind(kind))} right", b"")
            for event, kind in forbidden.items()
        ]
        batch, events, kinds = batch.filter(pa.array(allowed)), events[allowed], kinds[allowed]
    reasons = {reject.event: reject.reason for reject in rejects}
    outcomes = service.engine.screen(batch)
    refused = outcomes > Outcome.DUPLICATE
    for event, outcome in zip(events[refused].tolist(), outcomes[refused].tolist(), strict=True):
        reasons[event] = Outcome(outcome).reason
    accepted = len(np.unique(events[~refused]))
    return Vetted(
        batch, rejects, reasons, accepted, not allowed.all(), bool((kinds >= Kind.FORGET).any())
    )


def _disarmed(refusal: Refusal, decoder: EventDecoder, rights: Right) -> Refusal:
    """`antrail resend` has no token to check, so keep only text that is within the caller's rights.
    Otherwise a `forget` dated tomorrow would be refused today and applied later."""
    if WRITE_RIGHTS in rights:
        return refusal
    try:
        name = msgspec.json.decode(refusal.text, type=_Typed).type
    except (msgspec.DecodeError, ValueError, RecursionError):
        return refusal._replace(text=b"")
    known = None if name is None else decoder.types.resolve(name)
    permitted = right_to_post(known and known.kind) in rights
    return refusal if permitted else refusal._replace(text=b"")
