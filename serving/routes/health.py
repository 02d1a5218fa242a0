"""How the service is doing, for orchestrators, Prometheus and the dashboard."""

import msgspec
from prometheus_client.exposition import choose_encoder
from starlette.exceptions import HTTPException
from starlette.responses import Response

from antrail.consumers.monitoring.redaction import redacted
from antrail.eventlog.logs.rejects import Reject
from antrail.serving.backend.monitor import Sample
from antrail.serving.routes.endpoints import Call, Endpoint, Options
from antrail.serving.security.access import NO_RIGHTS, Right
from antrail.state.live.registry import REGISTERED, USER_MODELS

# A model that is not personal would give every item the same list.
_ITEM_MODELS = tuple(m.name for m in REGISTERED if m.is_personal and m.score_for_item)


class Health(msgspec.Struct):
    ok: bool


class Overview(msgspec.Struct):
    """`models` make lists for users, and `item_models` for items. `blend_weights` has each signal's
    weight in each context."""

    ready: bool
    reason: str
    events: int
    users: int
    items: int
    state_bytes: int
    models: tuple[str, ...]
    item_models: tuple[str, ...]
    blend_weights: dict[str, dict[str, float]]
    rejects: list[Reject]
    samples: list[Sample]


async def liveness(call: Call, options: Options) -> Health:
    """503 if one of the service's threads has died or is stuck, so that a restart would help."""
    if not call.backend.service.status().alive:
        raise HTTPException(503, "One of the service's threads has died or is stuck.")
    return Health(True)


async def readiness(call: Call, options: Options) -> Health:
    """503 while the log is out of reach or the state is far behind it."""
    status = call.backend.service.status()
    if not status.ready:
        # A reason may name brokers and folders.
        raise HTTPException(503, status.reason if Right.READ in call.rights else "Not ready.")
    return Health(True)


async def metrics(call: Call, options: Options) -> Response:
    """Metrics for Prometheus."""
    encode, media_type = choose_encoder(call.request.headers.get("accept", ""))
    registry = call.backend.service.metrics.registry
    body = await call.backend.scrapes.run(lambda: encode(registry))
    return Response(body, media_type=media_type)


async def overview(call: Call, options: Options) -> Overview:
    """What the dashboard shows, with a sample for each second of the last five minutes."""
    service = call.backend.service
    engine, status = service.engine, service.status()
    usual = engine.default_model("item")
    return Overview(
        status.ready,
        status.reason,
        engine.events,
        engine.user_count,
        engine.item_count,
        call.monitor.state_bytes,
        USER_MODELS,
        tuple(sorted(_ITEM_MODELS, key=lambda name: name != usual)),
        await call.read(lambda engine: engine.blend_weights()),
        await call.read(lambda engine: redacted(engine, service.recent_rejects())),
        list(call.monitor.samples),
    )


ENDPOINTS = [
    Endpoint("GET", "/v1/status", overview),
    Endpoint("GET", "/metrics", metrics),
    Endpoint("GET", "/healthz", liveness, NO_RIGHTS),
    Endpoint("GET", "/readyz", readiness, NO_RIGHTS),
]
