"""Short ways to build events and engines."""

from antrail.eventlog.common.settings_base import override
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, event_batch
from antrail.state.core.settings import DAY, ModelSettings
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter

START = 20_000 * DAY


def event(kind, user=None, item=None, time=None, **fields):
    return {"type": kind, "user": user, "item": item, "time": time, **fields}


def likes(histories, time=None):
    """`{"ann": "a b"}` gives ann's likes of a and then b."""
    return [
        event("like", user, item, time)
        for user, items in histories.items()
        for item in items.split()
    ]


def batch(events):
    names = set(EVENT_SCHEMA.names) - {"kind", "type"}
    columns = {name: [e.get(name) for e in events] for name in names}
    return event_batch(kind=[Kind[e["type"].upper()] for e in events], **columns)


def engine_after(events=(), **settings):
    """Settings are spelled `lcf__p=2`."""
    overrides = {name.replace("__", "."): value for name, value in settings.items()}
    engine = Engine(override(ModelSettings(), overrides))
    engine.apply(batch(events))
    return engine


def save(engine, folder, position=None):
    """As a new state, with no regard for what the folder holds."""
    saved, writer = SavedState(folder), StateWriter(engine, None)
    writer.write(writer.copy(position or {}), saved)


def ids(scored):
    return [item for item, _ in scored]
