"""A signature needs fresh proof of who is at the keyboard, and so does whatever could later serve as that proof."""

import time
from typing import Any
from urllib.parse import urlencode

from allauth.account.adapter import get_adapter
from allauth.account.decorators import reauthentication_required
from allauth.core.exceptions import ReauthenticationRequired
from django.conf import settings
from django.http import HttpRequest

PROVIDER_PROOF = "provider_auth_time"
CLOCK_TOLERANCE_SECONDS = 60


def note_provider_proof(request: HttpRequest, claims: dict[str, Any]) -> None:
    """A provider signs people in from its own session without asking, so only `auth_time` says when it last asked."""
    at = claims.get("auth_time")
    believable = isinstance(at, int | float) and at < time.time() + CLOCK_TOLERANCE_SECONDS
    request.session[PROVIDER_PROOF] = at if believable else None


def provider_proof_is_fresh(request: HttpRequest) -> bool:
    return time.time() - (request.session.get(PROVIDER_PROOF) or 0) < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT


def where_to_prove(request: HttpRequest, then: str) -> str | None:
    """For a form that can't be sent again afterwards: where the person must go first, if anywhere."""
    try:
        return reauthentication_required(lambda request: None)(request)
    except ReauthenticationRequired:
        methods = get_adapter().get_reauthentication_methods(request.user)
        return f"{methods[0]['url']}?{urlencode({'next': then})}"
