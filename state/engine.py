"""The one engine behind `Recommender`, the worker and the evaluator."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.eventlog.formats.lists import ListKind, RankedList
from antrail.state.arrays import ragged
from antrail.state.arrays.jit import Array
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.core import rating_scale
from antrail.state.core.admission import Admitted, Outcome, hashed_rows
from antrail.state.core.ids import UNKNOWN
from antrail.state.core.query import Query, Scored
from antrail.state.core.settings import ModelSettings, model_settings, retuned
from antrail.state.learning import histories, removal
from antrail.state.learning.learner import Learner
from antrail.state.live.scratch import ScratchPool
from antrail.state.live.store import Snapshot, Store
from antrail.state.queries import inspection, owners, predictions, similarities
from antrail.state.queries.explainer import Explainer, Explanation
from antrail.state.queries.inspection import Description, Interaction, Pheromone
from antrail.state.queries.owners import Owners, Side
from antrail.state.queries.ranked_lists import ListRequest, RankedLists
from antrail.state.scoring.request import VISITOR

__all__ = ["Engine", "Outcome"]

_ROWS_AT_ONCE = 1 << 13
_GROWTH_MEANWHILE = 1.03
_DEFAULT_QUERY = Query()


class Engine:
    """The state is a pure function of the events applied and the settings, however the events
    are split into batches. Every method is thread-safe, and no read changes the state."""

    def __init__(self, settings: ModelSettings, snapshot: Snapshot | None = None) -> None:
        self._lock = threading.RLock()
        self._store = Store(model_settings(settings), snapshot)
        self._learner = Learner(self._store)
        self._scratch = ScratchPool(self._store)
        self._lists = RankedLists(self._store, self._scratch)
        self._explainer = Explainer(self._store, self._scratch)
        self._half_applied = False
        # Is told, under the lock, what became of the batches of each call to `apply`.
        self.observer: Callable[[list[tuple[pa.RecordBatch, Admitted]]], None] | None = None

    @property
    def settings(self) -> ModelSettings:
        return self._store.settings

    @property
    def events(self) -> int:
        return self._store.admission.events

    @events.setter
    def events(self, count: int) -> None:
        """For a state that is recovered without the events that were erased or have expired."""
        self._store.admission.events = count

    @property
    def erasures(self) -> int:
        return self._store.admission.erasures

    @property
    def expiry(self) -> removal.Expiry:
        return removal.expiry(self._store)

    @property
    def lowest_like(self) -> float:
        """The lowest rating that is a like."""
        return rating_scale.lowest_like(self._store.tables.rating_scale, self.settings.rating.scale)

    @property
    def clock(self) -> int:
        """The time of the newest interaction, in microseconds."""
        return self._store.admission.clock

    @property
    def user_count(self) -> int:
        return len(self._store.users.rows)

    @property
    def item_count(self) -> int:
        return len(self._store.items.rows)

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that the state takes."""
        with self._lock:
            return self._store.nbytes

    @contextmanager
    def frozen(self, *, wait: bool = True) -> Iterator[bool]:
        """Keeps other threads from changing the state, so that several reads see one version.

        Yields whether it has. Without `wait` it gives up if the engine is busy.
        """
        is_held = self._lock.acquire(blocking=wait)
        try:
            yield is_held
        finally:
            if is_held:
                self._lock.release()

    def apply(self, events: pa.RecordBatch | pa.Table, *, from_the_past: bool = False) -> Array:
        """Apply rows of `EVENT_SCHEMA` in order, and return each one's `Outcome`.

        A row with no time happens now, unless it is `from_the_past` or has a fingerprint. Then it
        may be from before an erasure of its user.
        """
        with self._lock:
            self._require_whole()
            batches = _chunks(events)
            self._half_applied = True
            admitted = self._learner.apply(batches, from_the_past)
            if self.observer:
                self.observer(list(zip(batches, admitted, strict=True)))
            self._half_applied = False
            return np.concatenate([np.zeros(0, np.uint8), *(each.outcomes for each in admitted)])

    def screen(self, events: pa.RecordBatch | pa.Table) -> Array:
        """Which rows `apply` would now refuse or know as duplicates. Changes nothing."""
        with self._lock:
            outcomes = [
                self._store.admission.screen(hashed_rows(batch)) for batch in _chunks(events)
            ]
            return np.concatenate([np.zeros(0, np.uint8), *outcomes])

    def retune(self, overrides: Mapping[str, Any]) -> None:
        """Change settings that do not shape the state."""
        with self._lock:
            self._store.settings = retuned(self.settings, overrides)
            self._store.admission.configure(self.settings)

    def reserve_snapshot_buffer(self) -> SnapshotBuffer:
        """Slow, but it holds nothing up, and it shortens the pause that `snapshot` makes."""
        with self._lock:
            size = self._store.snapshot_bytes
        return SnapshotBuffer(int(size * _GROWTH_MEANWHILE))

    def snapshot(self, buffer: SnapshotBuffer | None = None) -> Snapshot:
        with self._lock:
            self._require_whole()
            return self._store.snapshot(buffer)

    def as_events(self) -> Iterator[pa.RecordBatch]:
        """Events that would give this catalogue, these histories and these erasures. Nothing may
        be applied until the last has been taken."""
        return histories.as_events(self._store)

    def erasure_events(self) -> pa.RecordBatch:
        """Events that make another state refuse what this one does of its forgotten users."""
        with self._lock:
            return histories.erasure_events(self._store)

    def has_forgotten(self, users: Sequence[str]) -> Array:
        """Whether each of these users was ever erased."""
        probes = event_batch(kind=[Kind.LIKE] * len(users), user=users)
        with self._lock:
            outcomes = self._store.admission.screen(hashed_rows(probes, from_the_past=True))
        return np.equal(outcomes, Outcome.BEFORE_FORGET)

    def adopt_duplicates(self, arrays: Mapping[str, Array]) -> None:
        """Take for duplicates the rows and retries that the state with these arrays does."""
        with self._lock:
            self._store.admission.adopt_duplicates(arrays)

    def writer_lists(self) -> RankedLists:
        """Lists for the one thread that calls `apply`. The state cannot change under that thread,
        so it ranks without holding up other readers."""
        return self._lists

    def has_exactly(self, side: Side, name: str) -> bool:
        """In this very spelling, under which its list is published."""
        return name in (self._store.users if side == "user" else self._store.items).rows

    def users(self) -> list[str]:
        with self._lock:
            return list(self._store.users.rows)

    def items(self) -> list[str]:
        with self._lock:
            return list(self._store.items.rows)

    def has_user(self, user: str) -> bool:
        return self._store.users.row_or(user, UNKNOWN) != UNKNOWN

    def has_item(self, item: str) -> bool:
        return self._store.items.row_or(item, UNKNOWN) != UNKNOWN

    def default_model(self, kind: ListKind) -> str:
        return self._lists.usual_model(kind)

    def ranked_lists(self, request: ListRequest, ids: Sequence[str]) -> list[RankedList]:
        with self._lock:
            return self._lists.ranked(request, ids)

    def ranked_list(self, request: ListRequest, id: str = "") -> RankedList:
        return self.ranked_lists(request, [id])[0]

    def recommend(self, user: str, query: Query = _DEFAULT_QUERY) -> list[Scored]:
        return self.recommend_many([user], query)[0]

    def recommend_many(
        self, users: Sequence[str], query: Query = _DEFAULT_QUERY
    ) -> list[list[Scored]]:
        return self._scored(ListRequest("user", query), users)

    def recommend_for(self, items: Sequence[str], query: Query = _DEFAULT_QUERY) -> list[Scored]:
        """A list for an anonymous visitor who liked these items, oldest first."""
        return self._scored(ListRequest("visitor", query, liked=items), [""])[0]

    def rank(self, user: str, items: Sequence[str], model: str | None = None) -> list[Scored]:
        """Exactly these items, once each, best first."""
        return self.recommend(user, Query(model=model, among=items))

    def similar(self, item: str, query: Query = _DEFAULT_QUERY) -> list[Scored]:
        return self.similar_many([item], query)[0]

    def similar_many(
        self, items: Sequence[str], query: Query = _DEFAULT_QUERY
    ) -> list[list[Scored]]:
        return self._scored(ListRequest("item", query), items)

    def trending(self, query: Query = _DEFAULT_QUERY) -> list[Scored]:
        return self._scored(ListRequest("trending", query), [""])[0]

    def similar_users(self, user: str, query: Query = _DEFAULT_QUERY) -> list[Scored]:
        """Users by the cosine of their pheromones. Each `Scored.item` is a user's id."""
        return self._scored(ListRequest("similar_users", query), [user])[0]

    def feed(self, user: str, n: int = 10, seed: int | None = None) -> list[Scored]:
        return self._scored(ListRequest("feed", Query(n), seed=seed), [user])[0]

    def similarity(self, user: str, item: str, model: str | None = None) -> float:
        with self._lock, self._scratch.request(_DEFAULT_QUERY) as request:
            return similarities.similarity(self._store, request, user, item, model)

    def predict(self, user: str, item: str, model: str | None = None) -> float:
        return self.predict_many([user], [item], model)[0]

    def predict_many(
        self, users: Sequence[str], items: Sequence[str], model: str | None = None
    ) -> list[float]:
        with self._lock, self._scratch.request(_DEFAULT_QUERY) as request:
            store = self._store
            pairs = store.users.rows_or(users, UNKNOWN), store.items.rows_or(items, UNKNOWN)
            return predictions.predict(store, request, *pairs, model)

    def explain(
        self, user: str, items: Sequence[str], model: str | None = None
    ) -> list[Explanation]:
        with self._lock:
            return self._explain(owners.users(self._store, [user]), items, model)

    def explain_for(
        self, liked: Sequence[str], items: Sequence[str], model: str | None = None
    ) -> list[Explanation]:
        with self._lock:
            return self._explain(owners.visitor(self._store, liked), items, model)

    def explain_similar(
        self, item: str, items: Sequence[str], model: str | None = None
    ) -> list[Explanation]:
        with self._lock:
            return self._explain(owners.items(self._store, [item]), items, model)

    def blend_weights(self) -> dict[str, dict[str, float]]:
        """The learned weight of each signal in each context."""
        with self._lock:
            return inspection.blend_weights(self._store)

    def likers(self, item: str, n: int = 10) -> list[str]:
        """The users who liked an item, newest first."""
        with self._lock:
            return inspection.likers(self._store, self._store.items.row_or(item, UNKNOWN), n)

    def likes(self, user: str, item: str) -> bool:
        with self._lock:
            row = self._store.users.row_or(user, VISITOR)
            liked, _ = ragged.read(self._store.tables.history.liked, row)
            return self._store.items.row_or(item, UNKNOWN) in liked.tolist()

    def history(self, user: str, n: int | None = None) -> list[Interaction]:
        with self._lock:
            return inspection.history(self._store, self._store.users.row_or(user, VISITOR), n)

    def pheromones(self, side: Side, name: str) -> list[Pheromone]:
        with self._lock:
            row = (self._store.users if side == "user" else self._store.items).row_or(name, UNKNOWN)
            return [] if row == UNKNOWN else inspection.pheromones(self._store, side, row)

    def describe(self, item: str) -> Description | None:
        with self._lock:
            row = self._store.items.row_or(item, UNKNOWN)
            return None if row == UNKNOWN else inspection.describe(self._store, row)

    def title(self, item: str) -> str | None:
        with self._lock:
            return self._store.catalogue.title(self._store.items.row_or(item, UNKNOWN))

    def search(self, text: str, n: int = 10, side: Side = "item") -> list[str]:
        with self._lock:
            directory = inspection.directory(self._store, side)
        return inspection.search(directory, text, n)

    def _scored(self, request: ListRequest, ids: Sequence[str]) -> list[list[Scored]]:
        with self._lock:
            return self._lists.scored(request, ids)

    def _explain(self, owner: Owners, items: Sequence[str], model: str | None) -> list[Explanation]:
        if unknown := [item for item in items if not self.has_item(item)]:
            raise AntrailError(f"There is no item {unknown[0]!r}.")
        return self._explainer.explain(
            owner, self._store.items.known_rows(items), Query(model=model)
        )

    def _require_whole(self) -> None:
        if self._half_applied:
            raise AntrailError(
                "Learning was interrupted in the middle of a batch, so this state cannot go on"
                " or be saved. Load the last checkpoint."
            )


def _chunks(events: pa.RecordBatch | pa.Table) -> list[pa.RecordBatch]:
    batches = events.to_batches() if isinstance(events, pa.Table) else [events]
    return [
        batch.slice(start, _ROWS_AT_ONCE)
        for batch in batches
        for start in range(0, len(batch), _ROWS_AT_ONCE)
    ]
