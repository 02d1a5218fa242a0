import pytest

from antrail.state.core.query import Query
from antrail.state.queries.explainer import expected_error
from tests.state.support import batch, engine_after, event, ids, likes

HISTORY = likes({f"u{n}": "tea cup" if n < 20 else "saw" for n in range(50)})


def clicks(users, item, clicked):
    shown = [event("impression", user, item) for user in users]
    return shown + [event("like", user, item) for user in users[:clicked]]


def test_the_first_impressions_after_a_history_without_any_change_no_correlation():
    engine = engine_after(HISTORY)
    before = engine.similar("tea", Query(model="lcf"))
    engine.apply(batch([event("impression", "u0", "saw"), event("impression", "u30", "tea")]))
    assert engine.similar("tea", Query(model="lcf")) == before
    assert before[0] == ("cup", pytest.approx(1 - 20 / 50))


def test_exposure_is_logged_once_most_likes_follow_their_impression():
    users = [f"u{n}" for n in range(40)]
    events = clicks(users[:20], "tea", 20) + clicks(users[:18] + users[30:], "cup", 9)
    found = engine_after(events).similar("tea", Query(model="lcf"))
    assert found == [("cup", pytest.approx(9 / 18 - 9 / 28))]


@pytest.mark.parametrize("default", ["lcf", "blend"])
def test_one_click_on_one_impression_does_not_lead_a_default_list(default):
    users = [f"u{n}" for n in range(100)]
    events = (
        clicks(users, "dull", 10) + clicks(users[::-1], "proven", 60) + clicks(["x"], "fluke", 1)
    )
    engine = engine_after(events + clicks(["me"], "own", 1), lists__model=default)
    assert ids(engine.recommend("me"))[0] == "proven"
    assert ids(engine.recommend("me", Query(model="lcf")))[0] == "fluke"


@pytest.mark.parametrize(("sample", "level"), [(16, 0.1), (64, 0.05), (400, 0.02), (1600, 0.01)])
def test_expected_error_crosses_the_papers_levels(sample, level):
    assert expected_error(sample) < level < expected_error(int(sample * 0.9))
