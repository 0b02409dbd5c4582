"""A request may hold only what the API's description offers for its route, so that nothing is ignored in silence."""

import difflib
import threading
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any

from django.urls import path
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

_describing = threading.Lock()  # The generator keeps its state on the views.


def refuse_undeclared(request: Request) -> None:
    match = request.resolver_match
    body = request.data if (request.content_type or "").startswith("application/json") else None
    fields = body if isinstance(body, dict) else {}
    if match is None or not (request.query_params or fields):
        return
    method = "get" if request.method == "HEAD" else str(request.method).lower()
    if declared := _declared(match.route, match.func).get(method):
        unknown = _unknown(request.query_params, declared[0], "query parameter")
        if declared[1] is not None:
            unknown |= _unknown(fields, declared[1], "field")
        if unknown:
            raise ValidationError(unknown)


def _unknown(given: Iterable[str], known: Collection[str], kind: str) -> dict[str, str]:
    def advice(name: str) -> str:
        if close := difflib.get_close_matches(name, known, n=1):
            return f"did you mean {close[0]}?"
        return f"it takes {', '.join(sorted(known)) or 'none'}"

    names = [name[:60] for name in given if name not in known][:20]
    return {name: f"is not a {kind} of this route; {advice(name)}" for name in names}


@cache
def _declared(route: str, view: Callable[..., Any]) -> dict[str, tuple[set[str], set[str] | None]]:
    """By method: the query parameters, and the body's fields, or None where its keys are free."""
    from drf_spectacular.generators import SchemaGenerator

    with _describing:
        schema = SchemaGenerator(patterns=[path(route, view)]).get_schema(public=True)
    declared = {}
    for method, operation in next(iter(schema["paths"].values()), {}).items():
        parameters = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
        fields: set[str] | None = set()
        if "requestBody" in operation:
            body = operation["requestBody"]["content"].get("application/json", {}).get("schema", {})
            body = schema["components"].get("schemas", {}).get(body.get("$ref", "").rpartition("/")[2], body)
            fields = set(body["properties"]) if "properties" in body else None
        declared[method] = parameters, fields
    return declared
