"""A handler's signature is its route's schema. Parsing, the answer and the OpenAPI document all follow from it.

    def post(self, id: int, body: NewRecall, *, dry_run: bool = False) -> Created[RecallRecord]:

Plain arguments come from the path, and `body` from the JSON. Those after `*` are query parameters, unless one model,
`query`, holds them. The answer is a model, a `Page` of them, or None for 204. `Annotated` adds statuses or media
types, and `Annotated[Any, Model]` is JSON in the shape of a model that passes as it is.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, get_args, get_origin

from django.http.response import HttpResponseBase
from pydantic import BaseModel, create_model
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import Page
from judgegov.base.errors import unknown_names

T = TypeVar("T")
Created = Annotated[T, 201]
Accepted = Annotated[T, 202]


@dataclass(frozen=True)
class Message:
    """What an annotation says of a body or an answer."""

    model: type[BaseModel] | None
    is_plain: bool
    is_page: bool
    may_be_empty: bool
    statuses: list[int]
    media_types: list[str]

    @classmethod
    def of(cls, annotation: Any) -> "Message":
        kind, *notes = get_args(annotation) if get_origin(annotation) is Annotated else [annotation or NoneType]
        options = get_args(kind) or [kind]
        return cls(
            model=next(filter(_is_model, [*notes, *options]), None),
            is_plain=any(map(_is_model, notes)),
            is_page=get_origin(kind) is Page,
            may_be_empty=kind is NoneType or (isinstance(kind, UnionType) and NoneType in options),
            statuses=[note for note in notes if isinstance(note, int)] or [200],
            media_types=[note for note in notes if isinstance(note, str)],
        )


class Signature:
    def __init__(self, handler: Callable[..., Any]) -> None:
        declared = inspect.signature(handler)
        named = declared.parameters
        self.body = Message.of(named["body"].annotation if "body" in named else None)
        self.answer = Message.of(declared.return_annotation)
        self.takes_query_whole = "query" in named
        keywords: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in named.items()
            if each.kind is each.KEYWORD_ONLY
        }
        self.query: type[BaseModel] = named["query"].annotation if "query" in named else create_model("Q", **keywords)

    def refuse_unknown(self, request: Request, filters: Iterable[str]) -> None:
        """Nothing that a request holds is ignored in silence."""
        paging = ("cursor", "limit") if self.answer.is_page else ()
        unknown = unknown_names(request.query_params, {*self.query.model_fields, *paging, *filters}, "query parameter")
        if (request.content_type or "").startswith("application/json") and isinstance(request.data, dict):
            fields = self.body.model.model_fields if self.body.model else {}
            if "root" not in fields:
                unknown |= unknown_names(request.data, [each.alias or name for name, each in fields.items()], "field")
        if unknown:
            raise ValidationError(unknown)

    def arguments(self, request: Request) -> dict[str, Any]:
        asked = {
            name: request.query_params.getlist(name) if _is_list(field.annotation) else request.query_params[name]
            for name, field in self.query.model_fields.items()
            if request.query_params.get(name) or (name in request.query_params and _is_text(field.annotation))
        }
        query = self.query.model_validate(asked)
        arguments: dict[str, Any] = {"query": query} if self.takes_query_whole else dict(query)
        if model := self.body.model:
            body = {} if request.data in (None, {}) else request.data
            arguments["body"] = body if self.body.is_plain else model.model_validate(body, extra="forbid")
        return arguments

    def response(self, result: Any) -> HttpResponseBase:
        if isinstance(result, HttpResponseBase):
            return result
        if result is None:
            return Response(status=204)
        if self.answer.is_page:
            return Response(vars(result) | {"results": [self._as_json(row) for row in result.results]})
        return Response(self._as_json(result), status=self.answer.statuses[0])

    def _as_json(self, result: Any) -> Any:
        if self.answer.is_plain or self.answer.model is None:
            return result
        return self.answer.model.model_validate(result, from_attributes=True).model_dump(mode="json")


signature_of = cache(Signature)


def _is_model(kind: Any) -> bool:
    return inspect.isclass(kind) and issubclass(kind, BaseModel)


def _is_list(kind: Any) -> bool:
    return get_origin(kind) in (list, tuple, frozenset)


def _is_text(kind: Any) -> bool:
    """Any other parameter counts as left out when it is empty."""
    return kind in (str, str | None)
