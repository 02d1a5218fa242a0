import numpy as np
import pytest

from antrail.state.core.query import Query
from antrail.state.core.settings import DAY
from antrail.state.models.content.terms import words
from tests.state.support import START, batch, engine_after, event, ids, likes

BY_CONTENT = Query(model="content")


def catalogue(**titles):
    return [event("item", item=item, title=title) for item, title in titles.items()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Toy Story (1995)", ["toy", "story", "1995"]),
        ("STRASSE straße \uff21\uff22\uff23", ["strasse", "strasse", "abc"]),
        ("Jose\u0301_2", ["jos\u00e9", "2"]),
        ("हिन्दी फ़िल्म", ["हिन्दी", "फ़िल्म"]),
        ("東京タワー x2", ["東京", "京タ", "タワ", "ワー", "x2"]),
        ("茶", ["茶"]),
        ("?! ☕", []),
    ],
)
def test_words_are_found_in_any_script(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "titles",
    [
        ("Green tea, loose", "GREEN TEA bags", "Steel hammer"),
        ("Зелёный чай", "чай в пакетиках", "Молоток"),
        ("有机绿茶礼盒", "日本绿茶", "钢制锤子"),
        ("ชาเขียวญี่ปุ่น", "ชาเขียวมะลิ", "ค้อน"),
        ("شاي أخضر", "شاي بالنعناع", "مطرقة"),
    ],
)
def test_an_item_with_no_likes_has_neighbours_at_once(titles):
    engine = engine_after(catalogue(**dict(zip(("new", "alike", "aaa"), titles, strict=True))))
    assert ids(engine.similar("new", BY_CONTENT)) == ["alike"]
    assert ids(engine.similar("new"))[0] == "alike"
    assert engine.explain_similar("new", ["alike"])[0].reason == "content"


def test_a_rare_word_counts_more_than_a_common_one():
    others = {f"other{n}": f"the thing{n}" for n in range(20)}
    engine = engine_after(catalogue(one="the alien", two="alien returns", **others))
    assert ids(engine.similar("one", BY_CONTENT))[0] == "two"


def test_text_counts_and_a_new_listing_replaces_the_old():
    engine = engine_after(catalogue(a="One", b="Two", c="Three"))
    for partner in "bc":
        texts = {"b": "", "c": ""} | {"a": "Waterproof boots", partner: "Boots for trails"}
        engine.apply(batch([event("item", item=item, text=text) for item, text in texts.items()]))
        assert ids(engine.similar("a", BY_CONTENT)) == [partner]


@pytest.mark.parametrize("length", [8, 384, 1536])
def test_vectors_find_their_cluster_though_all_point_the_same_way(length):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(6, length)) + 2
    events = [
        event("item", item=f"{n % 6}-{n}", vector=centres[n % 6] + rng.normal(size=length) / 10)
        for n in range(120)
    ]
    others = [
        event("item", item="zeros", vector=[0.0] * length),
        event("item", item="x", vector=[1]),
    ]
    engine = engine_after(events + others)
    for query in (Query(), BY_CONTENT):
        for cluster in range(6):
            assert {item[0] for item in ids(engine.similar(f"{cluster}-{cluster}", query))} == {
                str(cluster)
            }


def test_the_blend_follows_content_where_likes_say_nothing():
    titles = {f"{kind}{n}": f"{kind} {kind}{n}" for kind in ("tea", "saw") for n in range(30)}
    crowd = likes({f"u{n}": item for n, item in enumerate([*titles] * 8)})
    engine = engine_after(catalogue(**titles) + crowd)
    for kind in ("tea", "saw"):
        listed = ids(engine.recommend_for([f"{kind}0"], Query(5)))
        assert all(item.startswith(kind) for item in listed)
        [why] = engine.explain_for([f"{kind}0"], listed[:1])
        assert (why.reason, why.because[0].item) == ("content", f"{kind}0")


def test_many_items_with_one_term_come_and_go():
    old = [
        event("item", item=f"old{n}", time=START, title="tea", available=False) for n in range(500)
    ]
    later = likes({"ann": "x"}, START + 1) + likes({"bob": "y"}, START + 30 * DAY)
    engine = engine_after(old + later, retention__days=10)
    content = engine._store.tables.models.content
    assert engine.items() == ["y"]
    assert not content.postings.spans["size"].any()
    assert not content.counts["holders"].any()


def test_a_category_and_a_word_that_are_spelled_alike_both_count():
    kinds = ("tea", "saw")
    engine = engine_after(
        [event("item", item=f"{k}{n}", title=k, categories=[k]) for k in kinds for n in range(3)]
    )
    assert ids(engine.similar("tea0", BY_CONTENT)) == ["tea1", "tea2"]
