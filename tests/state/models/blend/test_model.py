import random

import numpy as np
import pytest

from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, MINUTE
from antrail.state.queries.ranked_lists import ListRequest
from tests.state.support import START, batch, engine_after, event, ids, likes


def in_sequence(users, rng):
    """Each user likes four items in a row from a ring of 200, a minute apart."""
    for user in users:
        first = rng.randrange(200)
        for place in range(4):
            yield event(
                "like", f"u{user}", f"i{(first + place) % 200}", START + (user * 4 + place) * MINUTE
            )


def test_it_learns_that_order_matters():
    events = list(in_sequence(range(1500), random.Random(0)))
    engine = engine_after(events, blend__sample_every=10)
    firsts = [engine.recommend_for([f"i{n}", f"i{n + 1}"])[0].item for n in range(150)]
    assert np.mean([item == f"i{n + 2}" for n, item in enumerate(firsts)]) > 0.97
    before, after = (one.blend_weights()["after_latest"] for one in (engine_after(), engine))
    assert after["in_session"] > before["in_session"] + 0.1


def test_it_learns_from_what_was_shown_and_not_clicked():
    """Promoted items get the most likes, but lose on any page that also shows a gem."""
    rng, events = random.Random(0), []
    for visit in range(4000):
        user, time = f"u{visit % 1000}", START + visit * DAY // 100
        page = [f"promoted{n}" for n in rng.sample(range(40), 5)]
        page += [f"gem{rng.randrange(40)}"] * (rng.random() < 0.3)
        events += [event("impression", user, item, time) for item in page]
        events.append(event("like", user, page[-1], time))
    engine = engine_after(events, blend__sample_every=10)
    listed = [item for user in range(50) for item in ids(engine.recommend(f"u{user}"))]
    assert np.mean([item.startswith("gem") for item in listed]) > 0.6
    clicks_only = engine_after(
        [one for one in events if one["type"] == "like"], blend__sample_every=10
    )
    listed = [item for user in range(50) for item in ids(clicks_only.recommend(f"u{user}"))]
    assert np.mean([item.startswith("gem") for item in listed]) < 0.3


@pytest.mark.parametrize("model", [None, "lcf", "acf"])
def test_an_explanation_names_the_item_that_led_there(model):
    histories = {f"a{n}": "tea cup" for n in range(20)} | {f"b{n}": "saw nail" for n in range(20)}
    others = {f"c{n}": f"other{n % 6}" for n in range(60)}
    engine = engine_after(likes(others | histories | {"me": "tea saw"}))
    cup, nail = engine.explain("me", ["cup", "nail"], model)
    assert (cup.because[0].item, nail.because[0].item) == ("tea", "saw")
    assert (cup.because[0].r, cup.because[0].sample) == (pytest.approx(20 / 21 - 20 / 101), 21)


def test_explained_signals_add_up_to_the_scores():
    """Past the best candidates too, where some signals are estimates."""
    engine = engine_after(list(in_sequence(range(300), random.Random(0))))
    engine.apply(batch(likes({"u7": " ".join(f"i{n}" for n in range(0, 200, 10))})))
    for model, scale in ((None, np.log), ("lcf", np.array)):
        items, scores = zip(*engine.recommend("u7", Query(80, model)), strict=True)
        sums = np.array([sum(one.signals.values()) for one in engine.explain("u7", items, model)])
        assert sums - sums[0] == pytest.approx(scale(scores) - scale(scores)[0], abs=1e-3)


def test_weights_and_scores_survive_a_bot_and_a_century_of_silence():
    bot = [event("like", "bot", f"i{n % 300}", START + n, weight=100) for n in range(3000)]
    engine = engine_after(
        bot + list(in_sequence(range(100), random.Random(0))),
        lcf__window=100,
        blend__sample_every=1,
    )
    engine.apply(batch([event("like", "u1", "i250", START + 36_500 * DAY)]))
    assert np.isfinite([list(row.values()) for row in engine.blend_weights().values()]).all()
    assert len(engine.history("bot")) == 100
    for user in ("u1", "u2"):
        assert all(1e-6 < score <= 1 for _, score in engine.recommend(user, Query(3)))


def test_a_top_up_is_explained_as_trending():
    engine = engine_after([*likes({"a": "tea cup", "me": "tea"}), event("item", item="unliked")])
    listed = engine.ranked_list(ListRequest("user", explain=True), "me").items
    assert [(one.item, one.explanation.model) for one in listed] == [
        ("cup", "blend"),
        ("unliked", "trending"),
    ]
    assert engine.explain("me", ["unliked"]) == [listed[1].explanation]
