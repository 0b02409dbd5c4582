"""Tell people of work that is near or past its deadline, awaits adjudication, or ended without a verdict."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, people_who_can
from judgegov.base.inbox.actions import last_notified, notify
from judgegov.base.tasks import task
from review.labels.models import Rating, Review
from review.queue.actions import free_stranded_seats, raise_breached
from review.queue.queries import due_soon, stalled_cases

# What comes up in between is not dropped: the next notice counts it.
QUIET = timedelta(hours=1)


def _breached(workspace: Workspace, since: datetime | None) -> Q:
    return Q(breached_at__gt=since) if since else Q(breached_at__isnull=False)


def _split(workspace: Workspace, since: datetime | None) -> Q:
    ratings = Rating.objects.filter(review=OuterRef("pk"))
    return Q(Exists(ratings.filter(created_at__gt=since))) if since else Q()


class Alert(NamedTuple):
    kind: str
    to: Ability
    state: str | None
    new_since: Callable[[Workspace, datetime | None], Q]
    text: str
    path: str


_OPEN, _SPLIT = Review.State.OPEN, Review.State.ADJUDICATION
ALERTS = (
    Alert(
        "breach", Ability.MANAGE, None, _breached, "Deadline missed on {}, still pending.", "queue/?attention=overdue"
    ),
    Alert("due_soon", Ability.MANAGE, None, due_soon, "The deadline is near on {}.", "queue/?attention=due_soon"),
    Alert("rating_overdue", Ability.RATE, _OPEN, _breached, "Ratings are overdue on {}.", "rate/"),
    Alert("rating_due", Ability.RATE, _OPEN, due_soon, "Ratings are due soon on {}.", "rate/"),
    Alert(
        "adjudication",
        Ability.ADJUDICATE,
        _SPLIT,
        _split,
        "Raters split on {}. An adjudicator must decide.",
        "adjudicate/",
    ),
    Alert("adjudication_due", Ability.ADJUDICATE, _SPLIT, due_soon, "Adjudication is due soon on {}.", "adjudicate/"),
    Alert(
        "adjudication_overdue",
        Ability.ADJUDICATE,
        _SPLIT,
        _breached,
        "Adjudication is overdue on {}.",
        "adjudicate/",
    ),
)


def send_alerts(workspace: Workspace) -> None:
    now = timezone.now()
    for alert in ALERTS:
        last = last_notified(workspace, alert.kind)
        if last and now - last < QUIET:
            continue
        reviews = workspace.reviews.backlog().filter(Q(state=alert.state) if alert.state else Q())
        if not reviews.filter(alert.new_since(workspace, last)).exists():
            continue
        # It replaces the notice before it, so it counts all that waits.
        count = reviews.filter(alert.new_since(workspace, None)).count()
        to, path = alert.to, alert.path
        if not people_who_can(to, workspace).exists() and alert.kind == "adjudication":
            to, path = Ability.MANAGE, "queue/?state=adjudication"
        text = alert.text.format(f"{count:,} review{'' if count == 1 else 's'}")
        notify(workspace, to=to, kind=alert.kind, key=f"after {last}", text=text, path=path, replaces=True)


def report_stalled(workspace: Workspace) -> None:
    """A case that ends without a verdict is in nobody's queue, and has no deadline."""
    last = last_notified(workspace, "stalled")
    if last and timezone.now() - last < QUIET:
        return
    if stalled_cases(workspace, last).exists():
        count = stalled_cases(workspace).count()
        text = f"No consensus, or unratable: {count:,} case{pluralize(count)}, pending until an owner reopens them."
        key, path = f"after {last}", "cases/routed/"
        notify(workspace, to=Ability.MANAGE, kind="stalled", key=key, text=text, path=path, replaces=True)


@task(every=timedelta(minutes=1))
def watch_deadlines() -> None:
    for workspace in Workspace.objects.all():
        raise_breached(workspace)
        free_stranded_seats(workspace)
        send_alerts(workspace)
        report_stalled(workspace)
