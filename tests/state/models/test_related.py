import pytest

from antrail.state.core.query import Query
from tests.state.support import engine_after, ids, likes


def test_its_score_is_the_formula():
    filler = " ".join(f"f{n}" for n in range(20))
    engine = engine_after(likes({"a": "tea cup pot", "b": f"pot tea {filler} far", "c": "cup"}))
    scores = dict(engine.similar("tea", Query(50)))
    assert scores["pot"] == pytest.approx((1 / 4 + 1 / 3) / (2 + 5) ** 0.25)
    assert scores["cup"] == pytest.approx(1 / 3 / (2 + 5) ** 0.25)
    assert scores["f19"] == pytest.approx(1 / 22 / (1 + 5) ** 0.25)
    assert scores["far"] == 0


def test_few_neighbours_are_followed_by_theirs_and_not_by_the_trend():
    crowd = {f"u{n}": "hit" for n in range(9)}
    engine = engine_after(likes(crowd | {"a": "tea cup", "b": "cup saucer"}))
    assert ids(engine.similar("tea")) == ["cup", "saucer", "hit"]


def test_a_bestseller_that_everyone_has_does_not_lead_a_niche_list():
    def history(n):
        between = " ".join(f"other{(n * 7 + k) % 200}" for k in range(10))
        return f"hit {between}" + " niche sequel" * (n % 40 == 0)

    engine = engine_after(likes({f"u{n}": history(n) for n in range(400)}))
    assert ids(engine.similar("niche"))[0] == "sequel"
    assert "hit" not in ids(engine.similar("niche"))
