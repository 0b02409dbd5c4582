"""Background work that can wait yields to people and imports. Every write leaves an event, so the log shows them."""

import time
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from judgegov.base.audit.models import Event

QUIET = timedelta(seconds=3)
# While others are at work, it rests this many times as long as each step took.
REST = 7
GLANCE_SECONDS = 0.5


def is_quiet() -> bool:
    newest = Event.objects.order_by("-id").values_list("at", flat=True).first()
    return newest is None or abs(timezone.now() - newest) > QUIET


def step_by_step(step: Callable[[], bool], *, seconds: float) -> bool:
    """Repeat a short step while it says that there is more, for at most that many seconds. True if more is left."""
    while seconds > 0:
        started = time.monotonic()
        if not step():
            return False
        took = time.monotonic() - started
        seconds, rested_at = seconds - took, time.monotonic() + REST * took
        while (left := rested_at - time.monotonic()) > 0 and not is_quiet():
            time.sleep(min(left, GLANCE_SECONDS))
    return True


def last_event(workspace_id: int) -> int:
    """It grows with every change in the workspace, so whatever is kept can tell that it may be stale."""
    return Event.objects.filter(workspace_id=workspace_id).order_by("-id").values_list("id", flat=True).first() or 0
