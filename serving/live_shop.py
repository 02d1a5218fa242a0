"""Feeds a running service from the simulated shop, at the pace of a real one."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import numpy as np
import pyarrow as pa

from antrail.consumers.journal.errors import Overloaded
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import with_column
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import LogUnavailable
from antrail.producers.shop import DEMO_PLAN, PAGE_SIZE, Shop
from antrail.serving.backend.pipeline import Pipeline
from antrail.state.core.settings import DAY

_VISITS_PER_SECOND = 60
_TICK = 0.1
_TICKS_PER_BAD_EVENT = 200
_BAD_EVENTS = (
    b'{"user": "u7", "item": "p3", "type": "remove_from_cart"}',
    b'{"user": "u12", "item": "p40", "type": "rating"}',
    b'{"item": "p5", "type": "click"}',
)


def run_shop(service: Pipeline) -> None:
    """Send a month's history to a new state, then trade until the service stops."""
    shop = Shop(replace(DEMO_PLAN, start=now() - round(DEMO_PLAN.days * DAY)))
    while not service.status().ready:
        if service.stopping.wait(_TICK):
            return
    if service.engine.events:
        _require_own_state(service, shop)
    else:
        service.submit(pa.concat_batches([shop.catalogue(), *shop.season()]))
    mistakes = cycle(_BAD_EVENTS)
    for tick, visits in enumerate(_ticks(shop)):
        if service.stopping.wait(_TICK):
            return
        bad = [] if tick % _TICKS_PER_BAD_EVENT else [next(mistakes)]
        refusals = service.decoder.decode_records(bad, [None] * len(bad)).refusals
        with suppress(Overloaded, LogUnavailable):
            service.submit(with_column(visits, "time", np.full(len(visits), now())), refusals)


def _require_own_state(service: Pipeline, shop: Shop) -> None:
    for product in shop.catalogue().to_pylist():
        found = service.engine.describe(product["item"])
        if found is None or found.title != product["title"]:
            raise AntrailError(
                "--demo would mix simulated events into real ones. Use an empty state."
            )


def _ticks(shop: Shop) -> Iterator[pa.RecordBatch]:
    """Whole visits, at a rate that rises and falls."""
    while True:
        for batch in shop.season():
            while len(batch):
                rate = _VISITS_PER_SECOND * (1 + 0.4 * math.sin(time.monotonic() / 10))
                rows = round(rate * _TICK) * (PAGE_SIZE + 1)
                yield batch[:rows]
                batch = batch[rows:]
