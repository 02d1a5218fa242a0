"""A simulated shop whose customers' true preferences are known.

Each visit shows a page of products, and the customer clicks one of them, with odds in proportion
to their preferences. Pages are biased: the shop promotes some products far more than others,
whatever their appeal, so that counting clicks alone mistakes promotion for taste.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.producers.shop_names import DEPARTMENT_COUNT, aisle_name, product_name
from antrail.state.core.settings import DAY

Slots = NDArray[np.int64]

PAGE_SIZE = 10
_BROWSED_SLOTS = 3  # Places on a page that come from an aisle that the customer favours.
_FAVOURITE_AISLES = 2
_FAVOURITE_ODDS = 15
_REPEAT_ODDS = 0.01
_ITEMS_PER_AISLE = 2000


@dataclass(frozen=True, kw_only=True)
class ShopPlan:
    """One season of trade."""

    users: int = 2000
    items: int = 480
    likes: int = 30_000
    impressions: bool = True  # Whether the log holds the ten impressions before each click.
    # How unequal users' activity is. By default, as on Steam, the median user has a fifth of the
    # mean number of likes and the busiest has a hundred times it.
    skew: float = 2.05
    appeal_spread: float = 0.7  # How unequal products are, taste aside.
    drift: float = 0.2  # Changes of a favourite aisle, per user and season.
    churn: float = 0.0  # Replacements by a newcomer, per user or item and season.
    days: float = 30
    start: int = 1_767_225_600_000_000  # 2026-01-01, in microseconds.
    seed: int = 0


# With so few products, Steam's busiest users would click them all and blur every taste.
DEMO_PLAN = ShopPlan(users=5000, likes=50_000, skew=0.5, appeal_spread=0.3)


class Shop:
    """Users and items are numbered slots, which churn hands on to newcomers with new ids.

    >>> shop = Shop(ShopPlan(users=50, likes=200, impressions=False))
    >>> sum(len(batch) for batch in shop.season())
    200
    """

    def __init__(self, plan: ShopPlan) -> None:
        self.plan = plan
        self._random = np.random.default_rng(plan.seed)
        self._aisles = min(plan.items, max(DEPARTMENT_COUNT, plan.items // _ITEMS_PER_AISLE))
        self._user_numbers = np.arange(plan.users)
        self._item_numbers = np.arange(plan.items)
        self._favourites = self._draw_favourites(plan.users)
        self._appeal = self._draw_appeal(plan.items)
        self._visit_counts = self._draw_visit_counts()
        self._visit_gap = max(2, int(plan.days * DAY / plan.likes))
        self._clock = plan.start

    def catalogue(self) -> pa.RecordBatch:
        """An ITEM row, with title and category, for each product now on sale."""
        return self._item_rows(np.arange(self.plan.items), available=True)

    def season(self) -> Iterator[pa.RecordBatch]:
        """Yield `plan.likes` more visits in time order. Every user makes at least one."""
        visitors = np.repeat(np.arange(self.plan.users), self._visit_counts)
        self._random.shuffle(visitors)
        visitors = visitors[: self.plan.likes]
        # A hashed set of (user, item) pairs: a rare false hit only makes a click less likely.
        clicked = np.zeros(16 * len(visitors) + 1, np.bool_)
        step = int(np.clip(len(visitors) // 200, 50, 10_000))
        for first in range(0, len(visitors), step):
            users = visitors[first : first + step]
            yield self._visit(users, clicked)
            self._drift(len(users) / len(visitors))
            yield from self._churn(len(users) / len(visitors))

    def endless(self) -> Iterator[pa.RecordBatch]:
        """The catalogue, then one season after another."""
        yield self.catalogue()
        while True:
            yield from self.season()

    def user_ids(self, users: Slots) -> pa.Array:
        return _labelled("u", self._user_numbers[users])

    def item_ids(self, items: Slots) -> pa.Array:
        return _labelled("p", self._item_numbers[items])

    def preferences(self, users: Slots) -> NDArray[np.float32]:
        """The truth as it is now: a row for each of `users`, holding their odds for every item."""
        return self._odds(users, np.arange(self.plan.items)[None, :])

    def favourite_aisles(self, user: int) -> list[str]:
        return [aisle_name(aisle) for aisle in dict.fromkeys(self._favourites[user].tolist())]

    def _odds(self, users: Slots, items: Slots) -> NDArray[np.float32]:
        aisles = items % self._aisles
        favoured = np.logical_or.reduce(
            [aisles == favourite[:, None] for favourite in self._favourites[users].T]
        )
        appeal = self._appeal[items]
        return np.where(favoured, _FAVOURITE_ODDS * appeal, appeal)

    def _visit(self, users: Slots, clicked: NDArray[np.bool_]) -> pa.RecordBatch:
        pages = self._draw_pages(users)
        pairs = (users[:, None] * 2_654_435_761 + pages * 40_503) % len(clicked)
        odds = self._odds(users, pages) * np.where(clicked[pairs], _REPEAT_ODDS, 1)
        bounds = odds.cumsum(axis=1)
        draws = self._random.random(len(users)) * bounds[:, -1]
        choices = np.arange(len(users)), (bounds < draws[:, None]).sum(axis=1)
        clicked[pairs[choices]] = True
        shown = pages if self.plan.impressions else pages[:, :0]
        return self._visit_rows(users, np.column_stack([shown, pages[choices]]))

    def _draw_pages(self, users: Slots) -> Slots:
        """Low slots are promoted, in the shop as a whole and in each aisle."""
        pages = self._draw_promoted(self.plan.items, (len(users), PAGE_SIZE))
        aisles = self._favourites[users, self._random.integers(_FAVOURITE_AISLES, size=len(users))]
        places = self._draw_promoted(self.plan.items // self._aisles, (len(users), _BROWSED_SLOTS))
        pages[:, :_BROWSED_SLOTS] = places * self._aisles + aisles[:, None]
        return pages

    def _draw_promoted(self, count: int, shape: tuple[int, int]) -> Slots:
        """Zipf's law: a number n below `count` has odds of about 1 / (n + 3)."""
        draws = 3 * np.expm1(self._random.random(shape) * np.log1p(count / 3))
        return np.asarray(draws.clip(max=count - 1), np.int64)

    def _draw_favourites(self, count: int) -> Slots:
        return self._random.integers(self._aisles, size=(count, _FAVOURITE_AISLES))

    def _draw_appeal(self, count: int) -> NDArray[np.float32]:
        return self._random.lognormal(sigma=self.plan.appeal_spread, size=count).astype(np.float32)

    def _draw_visit_counts(self) -> Slots:
        activity = np.minimum(
            self._random.lognormal(sigma=self.plan.skew, size=self.plan.users), 900
        )
        further_visits = max(0, self.plan.likes - self.plan.users)
        return 1 + self._random.multinomial(further_visits, activity / activity.sum())

    def _drift(self, part_of_season: float) -> None:
        users = self._draw_slots(self.plan.users, self.plan.drift * part_of_season)
        changed = self._random.integers(_FAVOURITE_AISLES, size=len(users))
        self._favourites[users, changed] = self._random.integers(self._aisles, size=len(users))

    def _churn(self, part_of_season: float) -> Iterator[pa.RecordBatch]:
        users = self._draw_slots(self.plan.users, self.plan.churn * part_of_season)
        self._user_numbers[users] += self.plan.users
        self._favourites[users] = self._draw_favourites(len(users))
        items = self._draw_slots(self.plan.items, self.plan.churn * part_of_season)
        if len(items):
            yield self._item_rows(items, available=False)
            self._item_numbers[items] += self.plan.items
            self._appeal[items] = self._draw_appeal(len(items))
            yield self._item_rows(items, available=True)

    def _draw_slots(self, count: int, share: float) -> Slots:
        return np.unique(self._random.integers(count, size=self._random.poisson(count * share)))

    def _visit_rows(self, users: Slots, items: Slots) -> pa.RecordBatch:
        """A row of `items` is one visit: what was shown, if that is logged, and last the click."""
        kinds = np.full(items.shape, Kind.IMPRESSION, np.uint8)
        kinds[:, -1] = Kind.LIKE
        starts = self._clock + self._visit_gap * np.arange(len(users))
        self._clock += self._visit_gap * len(users)
        times = starts[:, None] + (kinds == Kind.LIKE) * (self._visit_gap // 2)
        return event_batch(
            kind=kinds.ravel(),
            time=times.ravel(),
            user=self.user_ids(users).take(np.arange(len(users)).repeat(items.shape[1])),
            item=self.item_ids(items.ravel()),
        )

    def _item_rows(self, items: Slots, *, available: bool) -> pa.RecordBatch:
        aisles = (items % self._aisles).tolist()
        places = (self._item_numbers[items] // self._aisles).tolist()
        return event_batch(
            kind=np.full(len(items), Kind.ITEM, np.uint8),
            time=np.full(len(items), self._clock),
            item=self.item_ids(items),
            title=list(map(product_name, aisles, places, strict=True)),
            categories=[[aisle_name(aisle)] for aisle in aisles],
            available=np.full(len(items), available),
        )


def _labelled(prefix: str, numbers: Slots) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
