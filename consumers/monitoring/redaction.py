"""Keeps erased users out of the rejects that are shown."""

from collections.abc import Sequence

from antrail.eventlog.codecs.named_users import users_named
from antrail.eventlog.logs.rejects import Reject
from antrail.state.queries.reader import StateReader


def redacted(engine: StateReader, rejects: Sequence[Reject]) -> list[Reject]:
    """Blank the text of each that names a user who was ever forgotten."""
    named = [(n, user) for n, reject in enumerate(rejects) for user in users_named(reject.event)]
    are_erased = engine.has_forgotten([user for _, user in named])
    erased = {n for (n, _), is_erased in zip(named, are_erased, strict=True) if is_erased}
    return [reject.without_text() if n in erased else reject for n, reject in enumerate(rejects)]
