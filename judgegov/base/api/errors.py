"""One shape for every error."""

from collections.abc import Iterator
from typing import Any

import pydantic
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from judgegov.base.errors import Busy, NotFound, Refused


class ErrorDetail(pydantic.BaseModel):
    code: str
    message: str
    details: list[str]


class Error(pydantic.BaseModel):
    error: ErrorDetail


def body(code: str, message: str, details: list[str] | None = None) -> dict[str, Any]:
    return Error(error=ErrorDetail(code=code, message=message, details=details or [])).model_dump()


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Http404):
        error = NotFound("There is no such thing in this workspace.")
    if isinstance(error, Refused):
        headers = {"Retry-After": "5"} if isinstance(error, Busy) else None
        return Response(body(error.code, error.message, error.details), status=error.status, headers=headers)
    if isinstance(error, pydantic.ValidationError):
        return _invalid([f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors()])
    if isinstance(error, exceptions.ValidationError):
        return _invalid(list(_flatten(error.detail)))
    response = exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.APIException):
        response.data = body(error.default_code, str(error.detail))
    return response


def _invalid(details: list[str]) -> Response:
    return Response(body("invalid", details[0], details), status=400)


def _flatten(detail: Any, where: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _flatten(inner, f"{where}.{key}" if where else str(key))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _flatten(inner, where)
    else:
        yield f"{where or 'body'}: {detail}"


def page_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(body("not_found", "There is no such route."), status=404)
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(body("server_error", "The server failed."), status=500)
    return defaults.server_error(request)
