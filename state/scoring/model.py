"""The interface of a model. The engine knows models through this alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array
from antrail.state.core.catalogue import Listing
from antrail.state.core.event_rows import EventRows
from antrail.state.core.history import History
from antrail.state.core.settings import ModelSettings
from antrail.state.scoring.request import Parameters, Request

# A `@staticmethod` that is also a `@step`, so that kernels can call it. None does nothing.
Hook = Callable[..., Any] | None


class LikeChange(NamedTuple):
    """A like that has been added, repeated or is about to be withdrawn."""

    user: int
    item: int
    # Its record in the user's history, and the weight of the event itself.
    record: Any
    weight: float
    # For a repeat: whether it is the pair's newest, and whether it is counted in place of the
    # earlier like, whose `amount` and `seconded` these were.
    is_newest: bool
    is_renewed: bool
    old_amount: float
    old_seconded: int
    # The event's record of `Model.note_fields`.
    notes: Any


# The signals that no one item of the user's can account for.
IMPERSONAL = frozenset({"trend", "likes", "click_rate", "habits", "new_item"})


class Attribution(NamedTuple):
    """Why a model scores an item: its signals, and how much each of some items led to it.

    `reason` is for a model whose signals do not add up, so that the largest would mislead.
    """

    signals: dict[str, float]
    sources: Array = np.zeros(0, np.int64)
    strengths: Array = np.zeros(0)
    reason: str | None = None

    @property
    def leading(self) -> str:
        return self.reason or max(self.signals, key=self.signals.__getitem__)


class NoArrays(NamedTuple):
    """The state or the scratch space of a model that needs none."""

    unused: int = 0


class Model:
    """A model's state is a tree of arrays: see `array_tree`. The engine grows it as users and items
    come, clears the rows of those that go, and saves it. Erasure and expiry withdraw each like, so
    a model that undoes `add_like` in `withdraw_like` needs nothing more for them.
    """

    # That of its module.
    name: ClassVar[str]
    # Its place where models are listed.
    position: ClassVar[int] = 100
    # Whether it needs something to start from: a user with a like, or a known item.
    is_personal: ClassVar[bool] = True
    # Without one such a model falls back on trending, so comparisons leave it out unless asked.
    needs_catalogue: ClassVar[bool] = False
    # The models that make its item lists, each filling up the one before. By default it does.
    item_models: ClassVar[tuple[str, ...]] = ()

    # Fields that it adds to each like's record, and to each event's notes for `learn_rows`.
    like_fields: ClassVar[tuple[tuple[str, Any], ...]] = ()
    note_fields: ClassVar[tuple[tuple[str, Any], ...]] = ()
    # The paths of its arrays whose values are the rows of users, and of items.
    user_valued: ClassVar[tuple[str, ...]] = ()
    item_valued: ClassVar[tuple[str, ...]] = ()
    # The paths of its arrays that may be saved at another size, which `restored` puts right.
    resizable: ClassVar[tuple[str, ...]] = ()

    # (state, history, change: LikeChange). The like is in the history during all three.
    add_like: ClassVar[Hook] = None
    repeat_like: ClassVar[Hook] = None
    withdraw_like: ClassVar[Hook] = None
    # (state, history, user, item, 1 or -1): the user has come to know the item without liking it,
    # or no longer does.
    count_pass: ClassVar[Hook] = None
    # (state, encoded, tables, item, k): the item's listing is now the k-th of those that `encode`
    # was given.
    describe_item: ClassVar[Hook] = None
    # (state, history, user, item): starts loading what a coming like will touch.
    prefetch: ClassVar[Hook] = None
    # (state, scratch, request, user, item, time, is_timed): learns from a like that is yet to be
    # applied, with all models' states at hand.
    train: ClassVar[Hook] = None
    # (state, history) -> whether `run_due` must be called before the next event.
    is_due: ClassVar[Hook] = None

    # (state, scratch, request, owner): offers items to `request.top`. A model that leaves one of
    # these out has no such lists, and asking for one is an error.
    score_for_user: ClassVar[Hook] = None
    score_for_item: ClassVar[Hook] = None

    def new_state(self, settings: ModelSettings) -> Any:
        return NoArrays()

    def new_scratch(self, users: int, items: int) -> Any:
        """Working memory for one reader of a state with room for so many rows."""
        return NoArrays()

    def encode(self, listings: Sequence[Listing]) -> Any:
        """What `describe_item` needs of these listings, as a named tuple of arrays."""
        return NoArrays()

    def with_room(self, state: Any, encoded: Any) -> Any:
        """The state with room for what `describe_item` will add."""
        return state

    def run_due(self, state: Any, history: History) -> None:
        """Does, in Python, the work that `is_due` has announced."""
        return None

    def learn_rows(self, state: Any, rows: EventRows) -> None:
        """Learns from rows some time after they were applied, beside the next ones on another
        thread. So it may touch only arrays that no hook does."""
        return None

    def restored(self, state: Any) -> Any:
        """The state that was read from a checkpoint, made ready for use."""
        return state

    def refreshed(self, state: Any, history: History, parameters: Parameters) -> Any:
        """The state with its caches fitted to the history, which may have grown."""
        return state

    def cache_bytes(self, state: Any) -> int:
        return 0

    def purge_users(self, state: Any, gone: Array) -> None:
        """Drops what other rows hold of the users that are true in `gone`."""
        return None

    def release_items(self, state: Any, items: Array) -> None:
        """Drops what it holds of these items outside their own rows, which are then cleared."""
        return None

    def with_visitor(self, state: Any, scratch: Any, items: Array) -> Any:
        """Scratch space in which the user `VISITOR` has liked these items, oldest first."""
        return scratch

    def batches(self, request: Request, users: Array) -> Iterator[tuple[Array, Request]]:
        """The places in `users` to score in one call, with that call's request."""
        yield np.arange(len(users)), request

    def explain_for_user(
        self, request: Request, user: int, items: Array, /
    ) -> list[Attribution | None]:
        """None for an item of which it has nothing to say."""
        raise NotImplementedError(f"{self.name} has user lists, and must explain them")

    def explain_for_item(
        self, request: Request, source: int, items: Array, /
    ) -> list[Attribution | None]:
        raise NotImplementedError(f"{self.name} has item lists, and must explain them")
