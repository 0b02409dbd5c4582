"""Keep a filter: as a view, or as a rule that sends its cases to people."""

from datetime import timedelta
from typing import Annotated

from django.db import transaction
from django.db.models import Count, Min, Q
from django.utils import timezone
from pydantic import BaseModel, Field, StringConstraints

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import NotFound, Refused
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from review.browse.bulk import ONE_LINE, Selection
from review.browse.filters import CaseFilter
from review.browse.models import SavedView
from review.privacy.policy import refuse_personal_data
from review.queue.capacity import FIRST_LOAD, WINDOW, recent_pace
from review.routing.filters import Conditions, check_keepable, check_rule
from review.routing.policy import OwnRule, RoutingPolicy
from review.routing.queries import traffic

MOST_VIEWS = 50
CASES_TRIED = 2000


class ViewRequest(Selection):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60, pattern=ONE_LINE)]


@transaction.atomic
def save_view(*, actor: Actor, workspace: Workspace, request: ViewRequest) -> SavedView:
    """One of the same name is replaced."""
    require(actor, Ability.MANAGE, workspace)
    CaseFilter.checked(request.filter, workspace)
    check_keepable(request.filter, workspace)
    refuse_personal_data(workspace, request.name, "name")
    if workspace.saved_views.exclude(name=request.name).count() >= MOST_VIEWS:
        raise Refused(f"A workspace keeps at most {MOST_VIEWS} views. Delete one first.")
    values = {"filter": request.filter, "created_by": actor.user}
    view, _ = workspace.saved_views.update_or_create(name=request.name, defaults=values)
    record(actor, "view.saved", workspace, view)
    return view


@transaction.atomic
def delete_view(*, actor: Actor, workspace: Workspace, view_id: int) -> None:
    require(actor, Ability.MANAGE, workspace)
    if not workspace.saved_views.filter(pk=view_id).delete()[0]:
        raise NotFound("There is no such view.")
    record(actor, "view.deleted", workspace, view=view_id)


@transaction.atomic
def set_rule(*, actor: Actor, workspace: Workspace, name: str, rule: OwnRule | None) -> None:
    """Put a rule in the place of the one of this name, or with None remove that."""
    lock(Lock.CONFIGURATION, workspace.pk)
    policy = current(workspace, RoutingPolicy)
    rules = (*(each for each in policy.own_rules if each.name != name), *filter(None, [rule]))
    revise(actor=actor, workspace=workspace, policy=policy.model_copy(update={"own_rules": rules}))


class RuleForecast(BaseModel):
    tried: int = Field(description="The newest cases that the rule was tried on.")
    matching: int = Field(description="Without those that are masked for you.")
    added: int = Field(description="Those of the matching that nothing else sent to people.")
    cases_per_day: float | None = Field(description="Null while all cases have come within one hour.")
    added_per_day: float | None
    hours: float = Field(description="The reviewer-hours that the added cases would have taken.")
    hours_per_day: float | None
    raters: int
    seconds_per_rating: float
    pace_is_assumed: bool = Field(description="Too few ratings were timed to measure it.")


def forecast_rule(actor: Actor, workspace: Workspace, conditions: Conditions) -> RuleForecast:
    require(actor, Ability.READ, workspace)
    check_rule(conditions, workspace)
    routed = traffic(workspace).filter(routing__isnull=False, sealed=False)
    newest = dict(routed.order_by("-id").values_list("id", "created_at")[:CASES_TRIED])
    asked = CaseFilter(conditions)
    asked.among = newest.keys()
    spared = (Q(routing__reasons=[]) | Q(routing__is_watched=True)) & Q(routing__audit_review=None)
    found = asked.matching(actor, workspace).filter(any_of("id", newest))
    counts = found.aggregate(matching=Count("pk"), added=Count("pk", filter=spared))

    per_day = None  # Times a count among those tried.
    if last := max(newest.values(), default=None):
        recent = routed.filter(created_at__gt=last - WINDOW).aggregate(cases=Count("pk"), first=Min("created_at"))
        if (span := last - recent["first"]) > FIRST_LOAD:
            per_day = recent["cases"] / (span / timedelta(days=1)) / len(newest)
    pace, raters = recent_pace(workspace, timezone.now()), current(workspace, RoutingPolicy).raters
    hours = counts["added"] * raters * pace.seconds_per_rating / 3600
    return RuleForecast(
        tried=len(newest),
        **counts,
        cases_per_day=per_day and per_day * counts["matching"],
        added_per_day=per_day and per_day * counts["added"],
        hours=hours,
        hours_per_day=per_day and per_day * hours,
        raters=raters,
        seconds_per_rating=pace.seconds_per_rating,
        pace_is_assumed=pace.is_assumed,
    )
