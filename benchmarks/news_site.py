"""A simulated news site that shows our lists to its readers and feeds back what they do.

An article's appeal to a reader is its quality × their taste for its topic, and halves every day.
That is the chance of a click in the first place of a list, and lower places get less attention.
Now and then a reader finds an article without us, in proportion to its appeal. So good new articles
do come to light without exploration, and a place that is given to a poor one costs clicks.

One seed gives the same articles, readers, visits and luck, whatever the lists are.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.settings import build_settings
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, HOUR
from antrail.state.engine import Engine

TOPICS = {
    "politics": "election senate minister ballot coalition campaign parliament veto mayor treaty",
    "sport": "league striker coach final stadium derby medal transfer referee marathon",
    "business": "shares merger profit bank inflation startup tariff investor wages market",
    "science": "telescope fossil genome physicist comet laboratory particle glacier species orbit",
    "culture": "novel gallery premiere orchestra festival poet theatre album sculptor museum",
    "health": "vaccine hospital diet surgeon sleep therapy clinic allergy nurse fitness",
    "travel": "island airline railway hotel passport beach cruise hiking resort ferry",
    "technology": "software chip robot browser battery gadget network phone hacker server",
}
GENERAL_WORDS = "new big first local record surprise week plan crisis future"
OPENING = 1_700_000_000_000_000
HALF_LIFE = DAY
STALE_DAYS = 3
ROUNDS_AN_HOUR = 3
PLACES = 10
ATTENTION = 1 / np.sqrt(np.arange(1, PLACES + 1))
# The share of visits on which a reader also finds an article without our list.
FINDS_ALONE = 0.1


class SitePlan(NamedTuple):
    """Nothing is measured in the first `warm_up_days`, which are part of `days`."""

    readers: int = 1000
    days: int = 10
    warm_up_days: int = 3
    articles_a_day: int = 30
    visits_an_hour: int = 60


class Outcome(NamedTuple):
    lists: int
    # On our lists, not counting the articles that readers found alone.
    clicks: int
    # Of the articles from after the warm-up and before the last day, the share in any list.
    shown: float
    # The largest share of an hour's lists that held one article before its first like.
    widest_trial: float
    # The share of listed articles that were over `STALE_DAYS` old.
    stale: float


FULL_SIZE = SitePlan()


def simulate(
    settings: Mapping[str, Any] | None = None, plan: SitePlan = FULL_SIZE, seed: int = 0
) -> Outcome:
    """Run the site on default lists under these settings, such as `{"lists.exploration": 0}`."""
    site, engine = _Site(plan, seed), Engine(build_settings(settings or {}))
    tally = _Tally(plan, site.published)
    for number in range(plan.days * 24 * ROUNDS_AN_HOUR):
        now = OPENING + number * HOUR // ROUNDS_AN_HOUR
        engine.apply(site.publish(now))
        readers = site.visitors()
        found = engine.recommend_many([f"r{reader}" for reader in readers], Query(PLACES))
        lists = [np.array([int(item[1:]) for item, _ in one], int) for one in found]
        was_liked = site.has_read.any(axis=0)
        events, clicks = site.visit(now, readers, lists)
        engine.apply(events)
        tally.add(now, lists, clicks, was_liked)
    return tally.outcome()


class _Site:
    """Articles and readers are numbered. The engine knows them as a0, a1, ... and r0, r1, ..."""

    def __init__(self, plan: SitePlan, seed: int) -> None:
        self._plan = plan
        self._random = random = np.random.default_rng(seed)
        # The site opens with a day's articles.
        count = (plan.days + 1) * plan.articles_a_day
        self.published = OPENING + np.sort(random.integers(-DAY, plan.days * DAY, count))
        self._topics = random.integers(len(TOPICS), size=count)
        # Most articles are middling, and a few are several times as good.
        self._quality = random.beta(2, 4, count)
        self._titles = [self._title(topic) for topic in self._topics]
        # Most readers follow two or three topics, and their favourite counts 1.
        tastes = random.dirichlet(np.full(len(TOPICS), 0.4), plan.readers)
        self._tastes = tastes / tastes.max(axis=1, keepdims=True)
        habits = random.lognormal(size=plan.readers)
        self._habits = habits / habits.sum()
        self.has_read = np.zeros((plan.readers, count), bool)
        self._out = 0

    def publish(self, now: int) -> pa.RecordBatch:
        """The `item` events of the articles that have come out since the last call."""
        new = range(self._out, int(np.searchsorted(self.published, now, side="right")))
        self._out = new.stop
        return event_batch(
            kind=[Kind.ITEM] * len(new),
            time=self.published[new],
            item=[f"a{article}" for article in new],
            title=[self._titles[article] for article in new],
            categories=[[list(TOPICS)[topic]] for topic in self._topics[new]],
            published=self.published[new],
        )

    def visitors(self) -> np.ndarray:
        count = self._plan.visits_an_hour // ROUNDS_AN_HOUR
        return self._random.choice(self._plan.readers, count, replace=False, p=self._habits)

    def visit(
        self, now: int, readers: np.ndarray, lists: list[np.ndarray]
    ) -> tuple[pa.RecordBatch, int]:
        """The events of these visits, a second apart, and how many of them are clicks on lists."""
        out = slice(self._out)
        worth = self._quality[out] * 0.5 ** ((now - self.published[out]) / HALF_LIFE)
        rows, clicks = [], 0
        for turn, (reader, listed) in enumerate(zip(readers, lists, strict=True)):
            appeal = worth * self._tastes[reader, self._topics[out]] * ~self.has_read[reader, out]
            luck, (urge, pick) = self._random.random(PLACES), self._random.random(2)
            places = slice(len(listed))
            read = listed[luck[places] < appeal[listed] * ATTENTION[places]].tolist()
            clicks += len(read)
            appeal[read] = 0
            if urge < FINDS_ALONE and appeal.any():
                totals = appeal.cumsum()
                read.append(int(np.searchsorted(totals, pick * totals[-1], side="right")))
            self.has_read[reader, read] = True
            time, user = now + turn * 1_000_000, f"r{reader}"
            rows += [(time, Kind.IMPRESSION, user, f"a{article}") for article in listed]
            rows += [(time + 500_000, Kind.LIKE, user, f"a{article}") for article in read]
        names = ("time", "kind", "user", "item")
        return event_batch(**{key: [row[i] for row in rows] for i, key in enumerate(names)}), clicks

    def _title(self, topic: int) -> str:
        own = self._random.choice(list(TOPICS.values())[topic].split(), 3, replace=False)
        general = self._random.choice(GENERAL_WORDS.split(), 2, replace=False)
        return " ".join(self._random.permutation([*own, *general])).capitalize()


class _Tally:
    def __init__(self, plan: SitePlan, published: np.ndarray) -> None:
        self._published = published
        self._start = OPENING + plan.warm_up_days * DAY
        self._last_day = OPENING + (plan.days - 1) * DAY
        self._lists = self._clicks = self._stale = 0
        self._places = np.zeros(len(published), int)
        # For each round, the share of its lists that held each article that had no like yet.
        self._trials: list[np.ndarray] = []

    def add(self, now: int, lists: list[np.ndarray], clicks: int, was_liked: np.ndarray) -> None:
        if now < self._start:
            return
        places = np.bincount(np.concatenate(lists), minlength=len(self._published))
        self._lists += len(lists)
        self._clicks += clicks
        self._places += places
        self._stale += int(places[now - self._published > STALE_DAYS * DAY].sum())
        self._trials.append(places * ~was_liked / len(lists))

    def outcome(self) -> Outcome:
        is_new = (self._start <= self._published) & (self._published < self._last_day)
        hours = np.lib.stride_tricks.sliding_window_view(self._trials, ROUNDS_AN_HOUR, axis=0)
        return Outcome(
            lists=self._lists,
            clicks=self._clicks,
            shown=float(np.mean(self._places[is_new] > 0)),
            widest_trial=float(hours.mean(axis=-1).max()),
            stale=self._stale / max(int(self._places.sum()), 1),
        )
