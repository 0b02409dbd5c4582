"""Forms that neither erase a colleague's change unseen, nor act twice on a reload."""

import hashlib
import json
import zlib
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.cache import cache
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.text import Truncator

from judgegov.base.access.models import Workspace
from judgegov.base.db import Lock, waited_turn
from judgegov.base.errors import Conflict
from judgegov.base.ui.pages import Request, View

MOST_NAMED = 5
REMEMBERED_SECONDS = 7 * 24 * 3600


class Edit:
    """The stored values that a form edits. `{{ edit }}` in the form sends back a mark of each as it was shown."""

    def __init__(self, request: Request, stored: Mapping[str, Any], *, posted: bool = True) -> None:
        """`posted` is false for the other forms on a page that has several."""
        self._stored = {_mark([name, value]): (name, value) for name, value in stored.items()}
        self._seen = request.POST["seen"].split() if posted and "seen" in request.POST else list(self._stored)

    def check(self) -> None:
        """Refuse once if they have changed. The person has then been told, and may save again."""
        seen, self._seen = set(self._seen), list(self._stored)
        if seen == set(self._stored):
            return
        changed = [_told(*each) for mark, each in self._stored.items() if mark not in seen]
        named = "; ".join(changed[:MOST_NAMED]) + ("; and more" if len(changed) > MOST_NAMED else "")
        raise Conflict(
            f"Not saved: someone changed this while you were editing ({named or 'something was removed'})."
            " What you typed is still here. Save again to replace their change, or reopen the page to start from it."
        )

    def __str__(self) -> str:
        return format_html('<input type="hidden" name="seen" value="{}">', " ".join(self._seen))


def _mark(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def _told(name: str, value: Any) -> str:
    name, items = name.replace("_", " "), value if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, dict) for item in items):
        return f"{name} changed"
    if isinstance(value, bool):
        return f"{name} is now {'on' if value else 'off'}"
    text = ", ".join(str(item) for item in items if item is not None)
    return f"{name} is now {f'“{Truncator(text).chars(80)}”' if text else 'empty'}"


def edits_in_turn(view: View) -> View:
    """For a page with an `Edit`: nobody else saves between its reading the values and replacing them."""

    @wraps(view)
    def in_turn(request: Request, workspace: Workspace, **kwargs: Any) -> HttpResponseBase:
        if request.method != "POST":
            return view(request, workspace, **kwargs)
        with waited_turn(Lock.EDIT, zlib.crc32(f"{workspace.pk} {view.__module__}".encode()) >> 1):
            return view(request, workspace, **kwargs)

    return in_turn


def shows_secret(then: str) -> Callable[[View], View]:
    """For a page that answers a form with a secret, and so can't redirect. A reload goes to the route `then`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def once(request: Request, *args: Any, **kwargs: Any) -> HttpResponseBase:
            # The CSRF token is masked afresh for each page, so only a repeat carries the same one.
            if "csrfmiddlewaretoken" not in request.POST:
                return view(request, *args, **kwargs)
            key = f"sent:{request.user.pk}:{_mark([request.path, list(request.POST.lists())])}"
            if cache.add(key, True, REMEMBERED_SECONDS):
                return view(request, *args, **kwargs)
            messages.info(request, "That form was already sent, so nothing was done again.")
            return redirect(then, *([request.workspace.slug] if args else []))

        return once

    return decorate
