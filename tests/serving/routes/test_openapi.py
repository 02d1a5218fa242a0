import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from antrail.eventlog.formats.batch import Kind
from antrail.serving.api import ENDPOINTS

EXAMPLES = int(os.environ.get("OPENAPI_EXAMPLES", 20))
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def api(shop_server):
    shop_server.learn({"user": "u1", "item": "p1", "type": "rating", "value": 4})
    document = schemathesis.openapi.from_url(f"{shop_server.base_url}openapi.json")
    document.validate()
    return document


@pytest.mark.parametrize("endpoint", ENDPOINTS, ids=lambda endpoint: endpoint.handler.__name__)
@settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
@given(data=strategies.data())
def test_generated_requests_get_documented_replies_and_no_5xx(api, endpoint, data):
    operation = api[endpoint.path][endpoint.method]
    takes_input = endpoint.options.__struct_fields__
    modes = list(schemathesis.GenerationMode)[: 2 if takes_input else 1]
    case = data.draw(strategies.one_of([operation.as_strategy(generation_mode=m) for m in modes]))
    if case.path_parameters and endpoint.method == "GET" and data.draw(strategies.booleans()):
        case.path_parameters["id"] = "u1" if "users" in endpoint.path else "p1"
    if endpoint.path == "/v1/events" and isinstance(case.body, dict):
        # The schema cannot say which fields go together, so few events would get past the door.
        kind = data.draw(strategies.sampled_from([kind.name.lower() for kind in Kind]))
        odd = dict(list(case.body.items())[:2])
        case.body = {"user": "u2", "item": "p2", "type": kind, "value": 3} | odd
        case.query = {"wait": True}
    case.call_and_validate(checks=CHECKS)
