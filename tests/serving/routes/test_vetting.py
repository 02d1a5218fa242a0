import json

import pytest

from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.formats.event_types import EventSettings
from antrail.serving.routes.vetting import vet
from antrail.serving.security.access import ALL_RIGHTS, Right

DECODER = EventDecoder(EventSettings(types={"wipe": "forget"}))
TOMORROW = {"user": "eve", "item": "tea", "time": "2999-01-01"}


def kept_text(event, rights):
    [refusal] = vet(DECODER, json.dumps([event]).encode(), rights).rejects
    return refusal.text


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "forget"},
        {"event_type": "forget"},
        {"Event Name": " For-get "},
        {"action": "wipe"},
        {"event": "interaction", "type": "forget"},
        {"event_type": "follow", "type": "forget"},
        {"type": "like", "action": "forget"},
        {"properties": {"event_type": "forget"}},
        {"data": '{"type": "forget"}'},
        {"fields": [{"name": "type", "value": "forget"}]},
        {"event": {"type": "forget", "version": 2}},
        {"type": {"string": "forget"}},
    ],
)
def test_a_refused_erasure_is_kept_only_for_a_token_that_may_erase(fields):
    assert kept_text(TOMORROW | fields, Right.INGEST | Right.CATALOGUE) == b""
    assert json.loads(kept_text(TOMORROW | fields, ALL_RIGHTS)) == TOMORROW | fields


@pytest.mark.parametrize(
    ("fields", "needed"),
    [
        ({}, Right.INGEST),
        ({"event_type": "follow"}, Right.INGEST),
        ({"event_type": "item"}, Right.CATALOGUE),
        ({"event_type": "forget"}, Right.ERASE),
    ],
)
def test_each_right_keeps_only_its_own_refused_events(fields, needed):
    rights = [Right.INGEST, Right.CATALOGUE, Right.ERASE]
    assert [right for right in rights if kept_text(TOMORROW | fields, right)] == [needed]
