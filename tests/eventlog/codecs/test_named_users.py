import pytest
from hypothesis import given
from hypothesis import strategies as st

from antrail.eventlog.codecs.named_users import users_named


@pytest.mark.parametrize(
    ("text", "users"),
    [
        ('{"user": "ann", "item": "tea"}', ["ann"]),
        ('{"userId": 17850.0, "anonymousId": "x-1", "user_agent": "curl"}', ["17850", "x-1"]),
        ('{"Customer ID": " 1,234 "}', ["1234"]),
        ('{"us\\u0065r": "Jose\\u0301"}', ["José"]),
        ('{"user": "a\\"b"}', ['a"b', "a"]),
        ('{"user": null, "session_id": -7, "note": "cut sh', ["-7"]),
        ('{"item": "tea", "user": "ann', ["ann"]),
        ("{user: ann, 'visitor_id': 'bob', value: NaN}", ["ann", "bob"]),
        ('{"user": {"plan": {"id": 1}, "id": 8}, "item": {"id": 9}}', ["8"]),
        ('{"user": {"$oid": "5f"}, "userId": {"string": "ann"}}', ["5f", "ann"]),
        ('{"properties": {"user_id": "ann"}, "data.uid": "bob"}', ["ann", "bob"]),
        ('{"properties": "{\\"user_id\\": \\"ann\\"}"}', ["ann"]),
        ('{"fields": [{"name": "user", "value": "ann"}]}', ["ann"]),
        ('[{"user": "ann"}, {"user": ["bob", 3]}, {"user": "ann"}]', ["ann", "bob", "3"]),
        ('{"item": "user", "type": "click"}', []),
        ("", []),
    ],
)
def test_users_are_found_under_any_usual_name(text, users):
    assert users_named(text) == users


@given(st.lists(st.sampled_from([*"{}[]:,'\"\\ \ud800", '"user":', "1e999", "x"])).map("".join))
def test_any_text_gives_a_list_of_ids(text):
    assert all(isinstance(user, str) and user for user in users_named(text))
