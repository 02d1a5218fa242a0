"""What every registered model must do. A new model gets these tests without any change here."""

import random
from itertools import pairwise

import numpy as np
import pytest

from antrail.eventlog.common.settings_base import override
from antrail.state.arrays import array_tree
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.ragged import Ragged
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, MINUTE
from antrail.state.engine import Engine
from antrail.state.learning.shrinking import shrink
from antrail.state.live.registry import MODELS, REGISTERED, USER_MODELS
from antrail.state.queries.ranked_lists import ListRequest
from antrail.state.storage.saved_state import SavedState
from tests.state.support import START, batch, engine_after, event, ids, save

SETTINGS = {"iacf__warmup": 100, "iacf__clusters": 4, "blend__sample_every": 5, "lcf__theta1": 2}
KINDS = {"like": 14, "impression": 3, "rating": 2, "unlike": 1, "dislike": 1}
EVERYTHING = 100

pytestmark = pytest.mark.parametrize("model", MODELS)


def site(prefix="", start=START):
    """Forty users in two camps, each with its own taste among thirty items."""
    rng, events = random.Random(0), []
    for n in range(0 if prefix else 30):
        events.append(event("item", item=f"i{n}", time=start, title=f"a{n % 2} b{n % 3} c{n % 5}"))
    for number in range(900):
        user, kind = rng.randrange(40), rng.choices(list(KINDS), KINDS.values())[0]
        item = (int(30 * rng.random() ** 2) + 15 * (user % 2)) % 30
        fields = {"value": rng.randint(1, 5)} if kind == "rating" else {}
        events.append(
            event(kind, f"{prefix}u{user}", f"{prefix}i{item}", start + number * MINUTE, **fields)
        )
    return events


def user_model(model):
    """Itself, or the default for one that has no lists for users."""
    return model if model in USER_MODELS else None


def requests(model, **options):
    """Each kind of list that the model makes, with the ids to ask about."""
    query, own = Query(model=model, **options), REGISTERED[MODELS.index(model)]
    found = []
    if own.score_for_user:
        found += [(ListRequest("user", query), [f"u{n}" for n in range(12)])]
        found += [(ListRequest("visitor", query, liked=["i1", "i16"]), [""])]
    if own.score_for_item or own.item_models:
        found += [(ListRequest("item", query), [f"i{n}" for n in range(12)])]
    return found


def lists(engine, model, **options):
    ranked = (engine.ranked_lists(*request) for request in requests(model, **options))
    return [[(entry.item, entry.score) for entry in one.items] for some in ranked for one in some]


def listed(engine, model, **options):
    return {item for one in lists(engine, model, n=EVERYTHING, **options) for item in ids(one)}


def arrays(tree):
    """Copies of all of them, caches and spare rows too."""
    parts = (
        (path, value if isinstance(value, Ragged) else [value])
        for path, value, _ in array_tree.leaves(tree)
    )
    return {path: [array.tobytes() for array in some] for path, some in parts}


@pytest.fixture
def engine():
    return engine_after(site(), **SETTINGS)


def test_its_lists_are_in_order_and_hold_each_item_once(engine, model):
    for one in lists(engine, model):
        scores = [score for _, score in one]
        assert scores == sorted(scores, reverse=True)
        assert np.isfinite(scores).all()
        assert 0 < len(set(ids(one))) == len(one)


@pytest.mark.parametrize("size", [1, 37, 450])
def test_any_split_into_batches_gives_the_same(engine, model, size):
    events, split = batch(site()), engine_after(**SETTINGS)
    for start, stop in pairwise([*range(0, len(events), size), len(events)]):
        split.apply(events[start:stop])
    assert split.snapshot().differences(engine.snapshot()) == []
    assert lists(split, model) == lists(engine, model)


def test_it_goes_on_from_a_checkpoint_as_if_never_stopped(engine, model, tmp_path):
    save(engine_after(site()[:500], **SETTINGS), tmp_path)
    loaded = SavedState(tmp_path).load().engine
    loaded.apply(batch(site()[500:]))
    assert lists(loaded, model) == lists(engine, model)


def test_erasure_takes_away_what_only_that_user_liked(engine, model):
    engine.apply(batch([event("like", "gone", item) for item in ("i1", "secret", "i16")]))
    engine.apply(batch([event("forget", "gone")]))
    assert "secret" not in listed(engine, model)
    query = Query(model=user_model(model))
    assert engine.recommend("gone", query) == engine.recommend("", query)


def test_erasing_everyone_leaves_no_row_behind(engine, model):
    engine.apply(batch([event("item", item=item) for item in engine.items()]))
    engine.apply(batch([event("forget", user) for user in engine.users()]))
    state = getattr(engine._store.tables.models, model)
    for path, value, marks in array_tree.leaves(state):
        # Content and cluster pheromones name no user, and so stay with a catalogued item.
        is_of_catalogue = "pheromones.items" in path or Mark.PLAIN_KEYS in marks
        if marks & array_tree.AXES and Mark.UNSAVED not in marks and not is_of_catalogue:
            rows = value.spans["size"] if isinstance(value, Ragged) else value
            assert not rows.view(np.uint8).any(), path


def test_what_has_expired_is_in_no_list(model):
    events = site("old ", START - 30 * DAY) + site()
    engine = engine_after(events, retention__days=10, **SETTINGS)
    assert listed(engine, model) == {f"i{n}" for n in range(30)}


def test_shrinking_renumbers_its_rows_and_changes_no_list(model):
    kept = engine_after(site("old ", START - 30 * DAY) + site(), **SETTINGS)
    shorter = override(kept.settings, {"retention.days": 10})
    shrunk, expired = Engine(shorter, shrink(kept.snapshot(), 10)), Engine(shorter, kept.snapshot())
    later = batch([event("like", "u0", "i0", START + 2 * DAY)])
    shrunk.apply(later)
    expired.apply(later)
    assert len(shrunk.snapshot().texts.items) < len(expired.snapshot().texts.items)
    for one, other in zip(lists(shrunk, model), lists(expired, model), strict=True):
        assert dict(one) == pytest.approx(dict(other), rel=1e-4)


def test_filters_hold(engine, model):
    everything = listed(engine, model)
    even = {f"i{n}" for n in range(0, 30, 2)}
    engine.apply(
        batch([event("item", item=i, categories=["even"] * (i in even)) for i in everything])
    )
    assert listed(engine, model, categories=["even"]) == everything & even
    assert listed(engine, model, exclude=sorted(even)) == everything - even
    assert lists(engine, model, n=4, offset=3) == [one[3:7] for one in lists(engine, model, n=7)]
    engine.apply(batch([event("item", item=item, available=False) for item in even]))
    assert listed(engine, model) == everything - even


def test_nobody_gets_what_they_liked_or_disliked(engine, model):
    for user in engine.users():
        known = {one.item for one in engine.history(user) if one.stance in ("liked", "disliked")}
        assert known.isdisjoint(ids(engine.recommend(user, Query(EVERYTHING, user_model(model)))))


def test_it_ranks_exactly_the_items_given(engine, model):
    engine.apply(batch([event("item", item="i3", available=False), event("dislike", "u0", "i4")]))
    given = ["unknown", *(f"i{n}" for n in range(20)), "i0"]
    for user in ("u0", "nobody"):
        items, scores = zip(*engine.rank(user, given, user_model(model)), strict=True)
        assert sorted(items) == sorted(set(given))
        assert list(scores) == sorted(scores, reverse=True)
        assert np.isfinite(scores).all()


def test_each_item_is_explained_by_the_model_that_placed_it(engine, model):
    engine.apply(batch([event("item", item="new", title="a0 a1")]))
    own = REGISTERED[MODELS.index(model)]
    for request, owners in requests(model):
        placing = own.item_models if request.kind == "item" and own.item_models else (model,)
        explained = ListRequest(request.kind, request.query, explain=True, liked=request.liked)
        for one in engine.ranked_lists(explained, owners):
            assert one.items[0].explanation.model in placing
            for entry in one.items:
                assert entry.explanation.model in (*placing, "trending", "new_items")
                assert entry.explanation.signals
                assert entry.explanation.reason


def test_reads_write_nothing_shared(engine, model):
    before = arrays(engine._store.tables)
    for request, owners in requests(model):
        engine.ranked_lists(
            ListRequest(request.kind, request.query, True, liked=request.liked), owners
        )
    with engine._scratch.request(Query(model=model), visitor=np.array([0, 1])):
        assert arrays(engine._store.tables) == before
