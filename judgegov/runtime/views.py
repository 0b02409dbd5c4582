"""Routes for load balancers and monitoring."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from judgegov.errors import Refused
from judgegov.runtime import database


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """This process answers. It asks nothing of the database, so that an outage there restarts no web process."""
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    try:
        database.connect().close()
    except Refused:
        return JsonResponse({"status": "no_database"}, status=503)
    return JsonResponse({"status": "ok"})
