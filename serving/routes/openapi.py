"""The OpenAPI document, made from the endpoints' declarations."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from starlette.responses import Response

from antrail.serving.routes.endpoints import Endpoint
from antrail.serving.transport.replies import Problem
from antrail.state.queries.ranked_lists import ExplainedEntry

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_ABOUT = (
    "Events in, recommendations out. Percent-encode ids in paths. Where tokens are set, send"
    " `Authorization: Bearer TOKEN`. A failed request gets a `Problem`; after 429 or 503, wait for"
    " `Retry-After` seconds and send it again."
)
_ID = {"type": "string", "minLength": 1, "description": "Any text, percent-encoded."}


def openapi_document(endpoints: Sequence[Endpoint]) -> Json:
    used = [kind for endpoint in endpoints for kind in (endpoint.reply, endpoint.body)]
    types = [Problem, ExplainedEntry, *(kind for kind in used if kind not in (None, Response))]
    references, components = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    # Unlike a published list, a served one may hold titles and explanations.
    components["RankedList"]["properties"]["items"]["items"] = references[1]
    del components["ListEntry"]
    content = {
        kind: {"application/json": {"schema": schema}}
        for kind, schema in zip(types, references, strict=True)
    }
    content[Response] = {"text/plain": {"schema": {"type": "string"}}}
    paths: Json = {}
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, content)
    return {
        "openapi": "3.1.0",
        "info": {"title": "antrail", "version": version("antrail"), "description": _ABOUT},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, content: dict[Any, Json]) -> Json:
    needs = f" Needs the {endpoint.rights} right." if endpoint.rights else ""
    replies = {
        str(status): {"description": meaning, "content": content[endpoint.reply]}
        for status, meaning in {200: "Done.", **endpoint.statuses}.items()
    }
    operation = {
        "operationId": endpoint.handler.__name__,
        "description": f"{inspect.getdoc(endpoint.handler)}{needs}",
        "security": [{"token": []}] if endpoint.rights else [],
        "parameters": _parameters(endpoint),
        "responses": {
            **replies,
            "default": {"description": "Failed.", "content": content[Problem]},
        },
    }
    if endpoint.body is not None:
        operation["requestBody"] = {"required": True, "content": content[endpoint.body]}
    return operation


def _parameters(endpoint: Endpoint) -> list[Json]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": _ID}
        for name in re.findall(r"{(\w+)}", endpoint.path)
    ]
    if endpoint.body is endpoint.options:
        return in_path
    _, schemas = msgspec.json.schema_components([endpoint.options])
    options = schemas[endpoint.options.__name__]["properties"]
    return in_path + [{"name": name, "in": "query", "schema": options[name]} for name in options]
