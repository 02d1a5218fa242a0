from pathlib import Path

import pytest

from antrail.eventlog.formats.reasons import WORDINGS, in_words


@pytest.mark.parametrize(
    "reason", ["trend", "likes", "click_rate", "new_item", "habits", "similar_users"]
)
def test_a_reason_that_is_not_the_users_items_names_none(reason):
    assert "Tea" not in in_words(reason, "Tea")


def test_an_item_is_named_only_if_there_is_one():
    assert in_words("co_likes", "{Tea}") == "because of {Tea}"
    assert in_words("content", "Tea") == "similar in content to Tea"
    assert in_words("own_signal", None) == "mostly own signal"
    assert not any("because" in in_words(reason, None) for reason in WORDINGS)


def test_the_docs_give_each_wording():
    page = (Path(__file__).parents[3] / "docs" / "usage.md").read_text("utf-8")
    for reason in filter(None, WORDINGS):
        for_user, for_item = (in_words(reason, "X", is_item_list=flag) for flag in (False, True))
        last = "" if for_item == for_user else f"{for_item} "
        assert f"| `{reason}` | {for_user} | {last}|" in page
