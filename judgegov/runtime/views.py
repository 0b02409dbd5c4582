"""Routes for load balancers and monitoring."""

import psycopg
from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from judgegov.base.errors import Refused
from judgegov.runtime import database
from judgegov.runtime.metrics import Metrics


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """This process answers. It asks nothing of the database, so that an outage there restarts no web process."""
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    try:
        with database.connect() as own:
            status = database.storage_state(own)
    except (Refused, psycopg.OperationalError):
        return JsonResponse({"status": "no_database"}, status=503)
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """They name workspaces and judges, so they need the operator's token."""
    if not settings.METRICS_TOKEN:
        return JsonResponse({"status": "off", "hint": "Set JUDGEGOV_METRICS_TOKEN to turn metrics on."}, status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return JsonResponse({"status": "wrong_token"}, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(Metrics()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
