import doctest
from itertools import islice

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind
from antrail.producers import shop as shop_module
from antrail.producers.shop import Shop, ShopPlan


def season(**plan):
    return pa.Table.from_batches(Shop(ShopPlan(**plan)).season(), EVENT_SCHEMA).to_pandas()


def test_the_docstrings_example_runs():
    assert doctest.testmod(shop_module) == (0, 2)


def test_the_seed_decides_the_log():
    assert season(likes=500).equals(season(likes=500))
    assert not season(likes=500).equals(season(likes=500, seed=1))


def test_each_click_follows_a_page_of_ten_that_showed_it():
    log = season(users=100, likes=1000)
    kinds, items = (log[name].to_numpy().reshape(1000, 11) for name in ("kind", "item"))
    assert (kinds == [Kind.IMPRESSION] * 10 + [Kind.LIKE]).all()
    assert (items[:, :10] == items[:, 10:]).any(axis=1).all()
    assert log.time.is_monotonic_increasing


def test_leaving_out_impressions_keeps_the_clicks():
    full = season(likes=500)
    clicks = full[full.kind == Kind.LIKE].reset_index(drop=True)
    assert clicks.equals(season(likes=500, impressions=False))


def test_histories_and_items_have_long_tails():
    log = season(users=10_000, items=5000, likes=100_000, impressions=False)
    lengths, popularity = log.groupby("user").item.nunique(), log.item.value_counts()
    assert len(lengths) == 10_000
    assert lengths.median() <= 2
    assert lengths.max() > 500
    assert popularity.max() > 50 * popularity.median()


def test_clicks_follow_the_true_preferences():
    plan = {"users": 200, "likes": 2000, "drift": 0}
    log, truth = season(**plan), Shop(ShopPlan(**plan)).preferences(np.arange(200))
    odds = truth[log.user.str[1:].astype(int), log.item.str[1:].astype(int)]
    assert odds[log.kind == Kind.LIKE].mean() > 1.5 * odds[log.kind == Kind.IMPRESSION].mean()


def test_tastes_drift():
    shop = Shop(ShopPlan(users=200, likes=2000, drift=0.5))
    before = shop.preferences(np.arange(200))
    list(shop.season())
    assert 50 < (before != shop.preferences(np.arange(200))).any(axis=1).sum() < 100


def test_churn_brings_newcomers_and_shows_only_what_is_on_sale():
    on_sale, users = set(), set()
    for batch in islice(Shop(ShopPlan(users=50, items=48, likes=200, churn=0.5)).endless(), 100):
        for row in batch.to_pylist():
            if row["kind"] == Kind.ITEM:
                (on_sale.add if row["available"] else on_sale.remove)(row["item"])
            else:
                assert row["item"] in on_sale
                users.add(row["user"])
    assert len(users) > 150
    assert sum(int(item[1:]) >= 48 for item in on_sale) > 40


def test_the_demo_products_have_distinct_names():
    titles = Shop(ShopPlan()).catalogue()["title"].to_pylist()
    assert len(set(titles)) == len(titles)
