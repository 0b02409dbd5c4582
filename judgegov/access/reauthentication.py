"""A signature needs fresh proof of who is at the keyboard."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from allauth.account.adapter import get_adapter
from allauth.account.authentication import get_authentication_records
from allauth.account.decorators import reauthentication_required
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

View = Callable[..., HttpResponseBase]


def with_fresh_proof(view: View) -> View:
    """Ask for the password or a code again. Someone who has neither signs in at their provider again."""
    by_password_or_code = reauthentication_required(view)

    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if get_adapter().get_reauthentication_methods(request.user):
            return by_password_or_code(request, *args, **kwargs)
        since = time.time() - settings.ACCOUNT_REAUTHENTICATION_TIMEOUT
        if any(record["at"] > since for record in get_authentication_records(request, request.user)):
            return view(request, *args, **kwargs)
        query = urlencode({"next": request.get_full_path(), "auth_params": "prompt=login&max_age=0"})
        return redirect(f"{reverse('openid_connect_login', args=['sso'])}?{query}")

    return guarded
