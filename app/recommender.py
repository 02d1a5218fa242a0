"""The Python interface."""

import operator
import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self, SupportsIndex

from antrail.eventlog.codecs.erasures import erasure_of
from antrail.eventlog.common.errors import AntrailError
from antrail.producers.frames import ObjectReader, SkippedRowsWarning, is_table
from antrail.settings import build_settings, flatten
from antrail.state.core.query import Query, Scored
from antrail.state.engine import Engine, Outcome
from antrail.state.queries.explainer import Explanation
from antrail.state.storage.folder_lock import claim
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter

Id = str | SupportsIndex
Ids = Id | Iterable[Id]


class Recommender:
    """Learns from events as they come, and answers from what it has learned so far.

    >>> model = Recommender()
    >>> model.learn([{"user": "ann", "item": "tea"}, {"user": "ann", "item": "cup"}])
    >>> model.learn([{"user": "bob", "item": "tea"}])
    >>> [scored.item for scored in model.recommend("bob")]
    ['cup']

    Ids are text, and an integer means its digits. Lists take `n` results after the first `offset`,
    without the items in `exclude`, and only from `categories` if any are given. `novelty`,
    from 0 to 1, trades hit rate for variety in default lists, and None is `lists.novelty`.
    """

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        """`settings` has dotted names, such as `{"lcf.p": 1.5}`. No file or variable is read."""
        self._start(StateWriter(Engine(build_settings(flatten(settings or {}))), None))

    def _start(self, writer: StateWriter) -> None:
        self._writer, self._engine = writer, writer.engine
        self._reader = ObjectReader(self._engine.settings.events)
        self._saving = threading.Lock()

    @property
    def events(self) -> int:
        """How many events have been applied."""
        return self._engine.events

    def learn(
        self,
        events: Any,
        *,
        columns: Mapping[str, str | int] | None = None,
        day_first: bool | None = None,
    ) -> None:
        """Apply a pandas, Polars or Arrow table, or a list of event dicts, in time order.

        Rows that cannot be used are counted in a `SkippedRowsWarning`.
        """
        refused: Counter[int] = Counter()
        for batch in self._reader.read(events, columns, day_first):
            outcomes = self._engine.apply(batch, from_the_past=is_table(events))
            refused.update(outcomes[outcomes > Outcome.DUPLICATE].tolist())
        if refused:
            reasons = (f"{count:,} because {Outcome(why).reason}" for why, count in refused.items())
            warnings.warn(f"Events were refused: {'; '.join(reasons)}.", SkippedRowsWarning, 2)

    def forget(self, user: Id) -> None:
        """Erase a user."""
        self._engine.apply(erasure_of(_text(user)))

    def recommend(
        self,
        user: Id,
        n: int = 10,
        model: str | None = None,
        *,
        offset: int = 0,
        exclude: Ids = (),
        categories: Ids = (),
        novelty: float | None = None,
    ) -> list[Scored]:
        """Items for a user. An unknown user gets what a newcomer is likeliest to like."""
        query = _query(n, model, offset, exclude, categories, novelty)
        return self._engine.recommend(_text(user), query)

    def recommend_many(
        self,
        users: Ids,
        n: int = 10,
        model: str | None = None,
        *,
        offset: int = 0,
        exclude: Ids = (),
        categories: Ids = (),
        novelty: float | None = None,
    ) -> list[list[Scored]]:
        query = _query(n, model, offset, exclude, categories, novelty)
        return self._engine.recommend_many(_texts(users), query)

    def recommend_for(
        self,
        items: Ids,
        n: int = 10,
        model: str | None = None,
        *,
        offset: int = 0,
        exclude: Ids = (),
        categories: Ids = (),
        novelty: float | None = None,
    ) -> list[Scored]:
        """Items for an anonymous visitor who liked `items`, oldest first."""
        query = _query(n, model, offset, exclude, categories, novelty)
        return self._engine.recommend_for(_texts(items), query)

    def rank(self, user: Id, items: Ids, model: str | None = None) -> list[Scored]:
        """Exactly these items, each once and the best for the user first, such as the results of a
        search. Unknown items and those that the user has liked are among them."""
        return self._engine.rank(_text(user), _texts(items), model)

    def similar(
        self,
        item: Id,
        n: int = 10,
        model: str | None = None,
        *,
        offset: int = 0,
        exclude: Ids = (),
        categories: Ids = (),
    ) -> list[Scored]:
        """The items that go with an item."""
        return self._engine.similar(_text(item), _query(n, model, offset, exclude, categories))

    def trending(
        self, n: int = 10, *, offset: int = 0, exclude: Ids = (), categories: Ids = ()
    ) -> list[Scored]:
        return self._engine.trending(_query(n, None, offset, exclude, categories))

    def similar_users(self, user: Id, n: int = 10, model: str | None = None) -> list[Scored]:
        """Users by the cosine of their pheromones. Each `Scored.item` is a user's id."""
        return self._engine.similar_users(_text(user), Query(n, model))

    def similarity(self, user: Id, item: Id, model: str | None = None) -> float:
        """The cosine of a user's and an item's pheromones."""
        return self._engine.similarity(_text(user), _text(item), model)

    def feed(self, user: Id, n: int = 10, seed: int | None = None) -> list[Scored]:
        """A random feed, scored by LCF's click probability."""
        return self._engine.feed(_text(user), n, seed)

    def predict(self, user: Id, item: Id, model: str | None = None) -> float:
        """A rating within `rating.scale`, or the range seen. `acf` is the paper's Algorithm 2."""
        return self._engine.predict(_text(user), _text(item), model)

    def explain(self, user: Id, item: Id, model: str | None = None) -> Explanation:
        """The reason for an item's place in a user's list, and the signals behind it."""
        return self._engine.explain(_text(user), [_text(item)], model)[0]

    def explain_for(self, items: Ids, item: Id, model: str | None = None) -> Explanation:
        return self._engine.explain_for(_texts(items), [_text(item)], model)[0]

    def explain_similar(self, source: Id, item: Id, model: str | None = None) -> Explanation:
        """Why `item` is in `source`'s list."""
        return self._engine.explain_similar(_text(source), [_text(item)], model)[0]

    def blend_weights(self) -> dict[str, dict[str, float]]:
        """The learned weight of each signal in each context."""
        return self._engine.blend_weights()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the state to a folder, which the command line takes as `--state`.

        A state that is there already must be the one that this was loaded from or saved as, unless
        `overwrite` allows it to be lost.
        """
        saved = SavedState(path)
        with self._saving, nullcontext() if "://" in os.fspath(path) else claim(Path(path)):
            if not (overwrite or self._writer.is_ahead_of(saved)):
                raise AntrailError(
                    f"{saved.path} holds a different or newer state, which saving would lose. Load"
                    " that one and learn on top of it, save elsewhere, or pass overwrite=True."
                )
            self._writer.save(saved, overwrite=overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Self:
        """Open a saved state with the settings that it had, changed by `settings`."""
        given = flatten(settings or {})
        build_settings(given)  # A misspelt setting shows before a long load.
        model = cls.__new__(cls)
        saved = SavedState(path)
        model._start(saved.retrying(lambda: StateWriter.resume(saved.require(given), None)))
        return model


def _text(name: Id) -> str:
    if isinstance(name, str):
        return name
    if isinstance(name, float) and name.is_integer():
        return str(int(name))
    try:
        return str(operator.index(name))
    except TypeError:
        raise AntrailError(f"An id is text or an integer, not {name!r}.") from None


def _texts(names: Ids) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [_text(names)]
    return list(map(_text, names))


def _query(
    n: int,
    model: str | None,
    offset: int,
    exclude: Ids,
    categories: Ids,
    novelty: float | None = None,
) -> Query:
    return Query(n, model, offset, _texts(exclude), _texts(categories), novelty=novelty)
