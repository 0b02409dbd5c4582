"""One shape for every error."""

import errno
import sys
from collections.abc import Iterator
from typing import Any

import pydantic
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from psycopg.errors import DiskFull
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from judgegov.base.errors import Busy, NotFound, Refused

DISK_FULL = "The server's disk is full, so this was not saved. Send it again once its operator has made room."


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


def _comes_from_full_disk(error: BaseException | None) -> bool:
    if isinstance(error, DiskFull) or (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
        return True
    return error is not None and _comes_from_full_disk(error.__context__)


def server_error(request: HttpRequest) -> HttpResponse:
    if _comes_from_full_disk(sys.exception()):
        later = {"Retry-After": "60"}  # Senders of traces try a 503 again, and drop what got a 500.
        if request.path.startswith("/api/"):
            return JsonResponse(body("disk_full", DISK_FULL), status=503, headers=later)
        return HttpResponse(render_to_string("503.html", {"message": DISK_FULL}), status=503, headers=later)
    if request.path.startswith("/api/"):
        return JsonResponse(body("server_error", "The server failed."), status=500)
    return defaults.server_error(request)
