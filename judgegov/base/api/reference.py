"""The OpenAPI schema, and a page that lays it out. Swagger UI would need inline styles, which the CSP forbids."""

from collections import defaultdict
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

Schema = dict[str, Any]
WORKSPACE_PREFIX = "/api/v1/workspaces/{workspace}/"


@cache
def openapi() -> Schema:
    from drf_spectacular.generators import SchemaGenerator

    return SchemaGenerator().get_schema(request=None, public=True)


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi())


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    groups = defaultdict(list)
    for route, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            title = operation["tags"][0].replace("-", " ").capitalize()
            groups[title].append(_operation(route.removeprefix(WORKSPACE_PREFIX), method, operation))
    shapes = [
        {"name": name, "type": _type(shape), "fields": _fields(shape)}
        for name, shape in openapi()["components"]["schemas"].items()
    ]
    return render(request, "api/reference.html", {"groups": sorted(groups.items()), "shapes": shapes})


def _operation(route: str, method: str, operation: Schema) -> dict[str, Any]:
    queries = [each for each in operation.get("parameters", []) if each["in"] == "query"]
    return {
        "method": method.upper(),
        "route": route,
        "about": operation.get("description", ""),
        "roles": operation.get("x-roles", []),
        "queries": [(each["name"], _type(each["schema"])) for each in queries],
        "body": _content(operation.get("requestBody", {})),
        "answers": [(code, _content(answer)) for code, answer in operation["responses"].items() if code < "400"],
    }


def _content(message: Schema) -> list[tuple[str, bool]]:
    return next((_type(media.get("schema", {})) for media in message.get("content", {}).values()), [])


def _fields(shape: Schema) -> list[tuple[str, bool, Any, str]]:
    return [
        (name, name in shape.get("required", ()), _type(field), field.get("description", ""))
        for name, field in shape.get("properties", {}).items()
    ]


def _type(spec: Schema) -> list[tuple[str, bool]]:
    """A type in words, as pieces that each say whether they name a shape."""
    if "$ref" in spec:
        return [(spec["$ref"].rpartition("/")[2], True)]
    if options := spec.get("anyOf") or spec.get("oneOf") or spec.get("allOf"):
        return [piece for option in options for piece in [(" or ", False), *_type(option)]][1:]
    if "enum" in spec:
        return [(" | ".join(map(str, spec["enum"])), False)]
    if "items" in spec:
        return [("list of ", False), *_type(spec["items"])]
    kind = spec.get("format") or spec.get("type", "any")
    return [(kind if isinstance(kind, str) else " or ".join(kind), False)]
