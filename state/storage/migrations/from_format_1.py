"""Format 2 adds the activity clock, votes and support, the stream's rating scale, and new models.

Histories, counts, pheromones, ratings, weights and the catalogue carry over as they are. Trending
is worked out again from the likes that the state holds, in time order, and content from the
catalogue. The embeddings start with the next like.
"""

from typing import Any

import numpy as np

from antrail.eventlog.common.settings_base import override
from antrail.state.arrays import array_tree
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.core.catalogue import Listing
from antrail.state.core.rating_scale import TOPS, VOTES_PER_USER, scale_of
from antrail.state.core.settings import DAY, HOUR, ModelSettings
from antrail.state.live.store import Snapshot
from antrail.state.models.content.index import indexed

Arrays = dict[str, Array]

_LEADERS = 128
# The first that an array's name starts with is replaced.
_NEW_NAMES = {
    "gate.": "admission.",
    "status": "availability",
    "weights.waits": "models.blend.sampler.waits",
    "weights.lessons": "models.blend.sampler.examples",
    "weights.": "models.blend.weights.",
    "acf.": "models.acf.",
    "iacf.colony.": "models.iacf.pheromones.",
    "iacf.": "models.iacf.",
    "trending.": "models.trending.",
}
# The order of the weights in format 1.
_SIGNALS = (
    "trend trend_1_hour trend_6_hours trend_5_days trend_30_days trend_1_year likes age click_rate"
    " after_latest after_recent near_recent near_history peers beside_history recent_mentions"
    " mentions near_per_like own likes_mismatch age_mismatch trend_mismatch lcf_lift acf_cosine"
    " acf_per_like"
).replace(" ", "\n")


def header(
    position: dict[str, Any], settings: ModelSettings
) -> tuple[dict[str, Any], ModelSettings]:
    """Format 1 said that some events had bypassed the log, but not how many."""
    position = position.copy()
    settings = override(settings, position.pop("event_settings", {}))
    if position.pop("replayed", False):
        position["unlogged_events"] = 1
    return position, settings


def snapshot(old: Snapshot) -> Snapshot:
    arrays = {_renamed(name): array for name, array in old.arrays.items()}
    _widen_records(arrays)
    _recount_likes(arrays, old.settings.trending.half_life_hours * HOUR)
    _grade_ratings(arrays, has_scale=old.settings.rating.scale is not None)
    _spare_untimed_events(arrays)
    _hint_places(arrays)
    arrays["models.blend.sampler.accounts"] = np.zeros(16, np.int64)
    arrays["models.blend.weights.signals"] = np.frombuffer(_SIGNALS.encode(), np.uint8).copy()
    _start_new_models(arrays, old.texts.listings)
    arrays["admission.totals"]["bare_retry_ids"] = arrays["admission.totals"]["retry_ids"]
    return old._replace(arrays=arrays)


def _renamed(name: str) -> str:
    start = next(filter(name.startswith, _NEW_NAMES), None)
    return _NEW_NAMES[start] + name.removeprefix(start) if start else name


def _records(count: int, fields: str) -> Array:
    return np.zeros(count, [tuple(field.split(":")) for field in fields.split()])


def _widen_records(arrays: Arrays) -> None:
    for name, fields in {
        "history.liked.details": "time:i8 counted:i8 seconded:i8 amount:f4 weight:f4 vote:u1"
        " grade:u1 followed_impression:? cluster:u1",
        "history.declined.details": "time:i8 liked:i8 disliked:i8 grade:u1",
        "history.users": "number:i8 joined_at:i8 last_liked:i8 burst:f4 withdrawn:u2"
        " scale_votes:u1 page_size:u1 is_page_liked:?",
        "history.totals": "users:i8 accounts:i8 liked_items:i8 likes:i8 passes:i8"
        " followed_impression:i8",
        "admission.totals": "events:i8 erasures:i8 clock:i8 retry_ids:i8 bare_retry_ids:i8",
    }.items():
        old, new = arrays[name], _records(len(arrays[name]), fields)
        for field in set(old.dtype.names or ()).intersection(new.dtype.names or ()):
            new[field] = old[field]
        if name == "history.users":
            # Rows were given out in the order of joining, unless some were freed.
            new["number"] = old["counted"].cumsum() * old["counted"]
        arrays[name] = new
    arrays["history.totals"]["accounts"] = arrays["history.totals"]["users"]


def _start_new_models(arrays: Arrays, listings: dict[int, Listing]) -> None:
    items = len(arrays["history.likes"])
    content = array_tree.dump(indexed(items, listings), {Mark.ITEM: items}, SnapshotBuffer())
    arrays |= {f"models.content.{name}": array for name, array in content.items()}
    arrays |= {
        "freshness.dates": _records(items, "published:i8 reading:i8 dated:u1"),
        "freshness.usual_age": _records(1, "log_hours:f8 likes:f8 account:i8"),
        "models.blend.when_shown.signals": np.zeros(0, np.uint8),
        "models.blend.when_shown.values": np.zeros(0),
        "models.blend.when_shown.covariance": np.zeros((0, 0)),
        "models.embedding.vectors": np.zeros((items, 32), np.float32),
        "models.embedding.rows": _records(items, "squares:f4 newest:i8"),
        "models.embedding.recent": np.zeros(2048, np.uint32),
        "models.embedding.is_kept": np.zeros(2048, np.bool_),
        "models.embedding.likes": np.zeros(1, np.int64),
        "models.new_items.items": np.zeros(256, np.uint32),
        "models.new_items.tickets": np.zeros(256, np.int64),
        "models.new_items.size": np.zeros(1, np.int64),
        "models.new_items.issued": np.zeros(1, np.int64),
    }


def _owners(arrays: Arrays, lists: str) -> Array:
    sizes = arrays[f"{lists}.sizes"]
    return np.repeat(np.arange(len(sizes)), sizes)


def _hint_places(arrays: Arrays) -> None:
    """Where each item is in each of its likers' lists."""
    users, sizes = _owners(arrays, "history.liked"), arrays["history.liked.sizes"]
    places = np.arange(len(users)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    likes = arrays["history.liked.keys"].astype(np.int64) << 32 | users
    likers = _owners(arrays, "history.likers") << 32 | arrays["history.likers.keys"]
    hints = arrays["history.likers.details"] = np.zeros(len(users), np.uint16)
    hints[np.argsort(likers)] = places[np.argsort(likes)]


def _previous_in_group(groups: Array) -> tuple[Array, Array]:
    """For each place, the one before it in the same group or -1, and how many come before it."""
    order = np.argsort(groups, kind="stable")
    ranks, previous = np.empty_like(order), np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    previous[order] = np.roll(order, 1)
    return np.where(ranks > 0, previous, -1), ranks


def _recount_likes(arrays: Arrays, half_life: float) -> None:
    likes, accounts = arrays["history.liked.details"], arrays["history.users"]
    order = np.argsort(likes["time"], kind="stable")
    times, items = likes["time"][order], arrays["history.liked.keys"][order]
    users = _owners(arrays, "history.liked")[order]

    # Each change of user confirms the time of the like before it.
    is_turn = np.r_[False, users[1:] != users[:-1]][: len(users)]
    confirmed = np.maximum.accumulate(np.where(is_turn, np.roll(times, 1), 0))
    before = np.r_[0, confirmed[:-1]][: len(users)]
    moments = np.cumsum(np.minimum(confirmed - before, HOUR) * (before > 0))
    clock = arrays["dating.clock"] = _records(
        1, "now:i8 confirmed:i8 claimed:i8 claimant:i8 witness:i8 allowance:i8"
    )
    if len(users):
        clock[0] = moments[-1], confirmed[-1], times[-1], accounts["number"][users[-1]], 0, 0

    earlier_likes = _previous_in_group(users)[1]
    accounts["joined_at"][users[earlier_likes == 0]] = moments[earlier_likes == 0]
    np.maximum.at(accounts["last_liked"], users, moments)
    accounts["burst"][users] = 1
    joined = np.maximum.accumulate(accounts["number"][users])
    has_stayed = moments - accounts["joined_at"][users] > HOUR
    has_stayed |= joined - accounts["number"][users] >= 10
    votes = 1 + ((has_stayed & (earlier_likes >= 2)) | (joined <= 10))
    bursts = 1 + _previous_in_group(moments // HOUR * len(accounts) + users)[1]
    shares = np.where(joined <= 10, 1, votes / 2 * np.minimum(5 / bursts, 1))
    amounts = (likes["weight"][order] * shares).astype(np.float32)
    previous, earlier_likers = _previous_in_group(items)
    before = np.where(previous >= 0, moments[previous], NEVER)
    seconded = np.where((previous >= 0) & (joined > 10), before, moments)
    likes["counted"][order], likes["seconded"][order] = moments, seconded
    likes["amount"][order], likes["vote"][order] = amounts, votes

    count = len(arrays["history.likes"])
    arrays["history.first_liked"] = first_liked = np.zeros(count, np.int64)
    first_liked[items[earlier_likers == 0]] = moments[earlier_likers == 0]
    newest = arrays["dating.newest"] = _records(count, "account:i8 counted:i8 before:i8")
    last = earlier_likers == arrays["history.likes"][items] - 1
    newest["account"][items[last]] = accounts["number"][users[last]]
    newest["counted"][items[last]], newest["before"][items[last]] = moments[last], before[last]

    support = arrays["support.votes"] = np.bincount(items, votes, count).astype(np.int32)
    totals = arrays["support.totals"] = _records(1, "supported:i8 catalogued:i8")
    totals[0] = np.sum(support >= 6), np.sum((support >= 6) & (arrays["availability"] > 0))

    half_lives = [half_life, HOUR, 6 * HOUR, 5 * DAY, 30 * DAY, 365 * DAY]
    ages = clock["now"] - seconded
    heat = [
        np.bincount(items, amounts * np.exp2(-ages / length), count).astype(np.float64)
        for length in half_lives
    ]
    arrays["models.trending.heat"] = np.column_stack(heat)
    arrays["models.trending.landmarks"] = clock["now"].repeat(len(heat))
    leaders = arrays["models.trending.leaders"] = np.zeros((len(heat), _LEADERS), np.uint32)
    liked = np.flatnonzero(arrays["history.likes"])
    for scale, column in enumerate(heat):
        hottest = liked[np.argsort(-column[liked], kind="stable")[:_LEADERS]]
        leaders[scale, : len(hottest)] = hottest
    arrays["models.trending.leader_counts"] = np.full(len(heat), min(len(liked), _LEADERS))


def _grade_ratings(arrays: Arrays, *, has_scale: bool) -> None:
    """Each rating stays the like or the dislike that it was taken for, until the scale changes."""
    count = 0 if has_scale else None
    ratings = arrays["ratings.by_user.details"][:count]
    raters = _owners(arrays, "ratings.by_user")[:count]
    scale = scale_of(raters, ratings["value"])
    arrays |= {f"rating_scale.{name}": array for name, array in scale._asdict().items()}
    if not len(ratings):
        return
    cast = np.minimum(arrays["ratings.by_user.sizes"], VOTES_PER_USER)
    arrays["history.users"]["scale_votes"] = cast
    rated = raters << 32 | arrays["ratings.by_user.keys"]
    order, grades = np.argsort(rated), 1 + np.searchsorted(TOPS, 2 * ratings["value"], "right")
    for lists in ("history.liked", "history.declined"):
        pairs, details = _owners(arrays, lists) << 32 | arrays[f"{lists}.keys"], f"{lists}.details"
        found = order[np.searchsorted(rated, pairs, sorter=order).clip(max=len(order) - 1)]
        is_rated = (rated[found] == pairs) & (ratings["time"][found] == arrays[details]["time"])
        arrays[details]["grade"] = grades[found] * is_rated


def _spare_untimed_events(arrays: Arrays) -> None:
    """Format 1 stamped them with the clock and kept no mark of that. So events that share a time,
    or have the time 0, are taken for untimed. At worst, that keeps a few for longer."""
    untimed = arrays["untimed"] = _records(1, "waiting:? newest:i8 stamp:i8 until:i8")
    clock = arrays["admission.totals"]["clock"]
    held = [arrays[f"history.{lists}.details"]["time"] for lists in ("liked", "declined")]
    times, counts = np.unique(np.concatenate([*held, clock]), return_counts=True)
    is_shared = (counts - (times == clock) > 1) | (times == 0)
    if is_shared[-1]:
        untimed["waiting"], untimed["newest"] = True, clock
    if (jumps := np.diff(times) * is_shared[:-1]).any():
        untimed["stamp"], untimed["until"] = times[jumps.argmax() :][:2]
    stamps = arrays["admission.fingerprints"]["stamp"]
    stamps[np.isin(stamps, [0, *untimed["newest"], *untimed["stamp"]])] = np.iinfo(np.int64).max
