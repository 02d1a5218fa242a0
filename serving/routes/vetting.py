"""Sorts a body's events into those for the log and those that are refused."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.codecs.decoding import EventDecoder, Refusal
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.events import now
from antrail.serving.security.access import WRITE_RIGHTS, Right, right_to_post
from antrail.state.arrays.jit import Array
from antrail.state.core.admission import Outcome
from antrail.state.queries.reader import StateReader


class Vetted(NamedTuple):
    """The rows for the log, with the index of each one's event, and the events that stay out."""

    batch: pa.RecordBatch
    events: Array
    rejects: list[Refusal]
    lacks_rights: bool

    @property
    def is_urgent(self) -> bool:
        """Whether it erases a user or changes the catalogue."""
        return bool((self.batch["kind"].to_numpy() >= Kind.FORGET).any())

    def verdicts(self, engine: StateReader) -> tuple[int, dict[int, str]]:
        """The number of events accepted, and the reason for each other one. Those that the engine
        will refuse stay in the batch, as the worker reports them to the rejected topic."""
        reasons = {reject.event: reject.reason for reject in self.rejects}
        outcomes = engine.screen(self.batch)
        refused = outcomes > Outcome.DUPLICATE
        for event, outcome in zip(self.events[refused].tolist(), outcomes[refused], strict=True):
            reasons[event] = Outcome(outcome).reason
        return len(np.unique(self.events[~refused])), reasons


def vet(decoder: EventDecoder, body: bytes, rights: Right) -> Vetted:
    batch, _, events, refusals = decoder.decode_body(body, now())
    rejects = [_disarmed(refusal, decoder, rights) for refusal in refusals]
    kinds = batch["kind"].to_numpy()
    allowed = np.array([right_to_post(kind) in rights for kind in Kind])[kinds]
    if not allowed.all():
        forbidden = dict(zip(events[~allowed].tolist(), kinds[~allowed].tolist(), strict=True))
        rejects += [
            Refusal(0, event, f"the token lacks the {right_to_post(Kind(kind))} right", b"")
            for event, kind in forbidden.items()
        ]
        batch, events = batch.filter(pa.array(allowed)), events[allowed]
    return Vetted(batch, events, rejects, not allowed.all())


def _disarmed(refusal: Refusal, decoder: EventDecoder, rights: Right) -> Refusal:
    """`antrail resend` has no token to check, so keep only text that is within the caller's rights.
    Otherwise a `forget` dated tomorrow would be refused today and applied later."""
    if WRITE_RIGHTS in rights:
        return refusal
    kinds = decoder.kinds_named(refusal.text)
    permitted = kinds is not None and all(right_to_post(kind) in rights for kind in kinds)
    return refusal if permitted else refusal._replace(text=b"")
