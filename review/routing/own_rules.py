"""A team's own rules: which cases meet them, and what that means for a deadline and for a certificate."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from django.db.models import Func, Min, QuerySet, TextField

from judgegov.base.access.models import Workspace
from judgegov.base.policies.models import PolicyVersion
from review.cases.slices import Traits
from review.labels.deadlines import Terms
from review.labels.reasons import Reason
from review.routing.filters import matched
from review.routing.models import PLACE, Routing
from review.routing.policy import OwnRule, RoutingPolicy

Filter = Mapping[str, str]


def names_met(
    workspace: Workspace, rules: Sequence[OwnRule], judge_id: int | None, traits: Mapping[int, Traits]
) -> dict[int, list[str]]:
    """By case. Those that meet no rule are left out."""
    names = defaultdict(list)
    for rule in rules:
        for case_id in matched(workspace, rule.filter, judge_id, traits):
            names[case_id].append(rule.name)
    return dict(names)


def meeting_any(
    workspace: Workspace, filters: Sequence[Filter], judge_id: int | None, traits: Mapping[int, Traits]
) -> set[int]:
    return {case_id for each in filters for case_id in matched(workspace, each, judge_id, traits)}


def with_own_terms(usual: Terms, met: Sequence[OwnRule], impact: str, reasons: Collection[str]) -> Terms:
    """The strictest terms apply. Only a case that people get for these rules alone may wait longer than usual."""
    times = [timedelta(hours=rule.hours) if rule.hours else usual.time_allowed for rule in met]
    priorities = [usual.priority if rule.priority is None else rule.priority for rule in met]
    if not met or impact == "high" or set(reasons) != {Reason.OWN_RULE}:
        times, priorities = [*times, usual.time_allowed], [*priorities, usual.priority]
    return Terms(min(times), max(priorities), usual.raters)


def kept_out_of(workspace: Workspace, routings: QuerySet[Routing], after: int, through: int) -> list[Filter]:
    """The filters of the rules that took cases away while the audits between these places were drawn.

    Those audits say nothing of such cases, so a certificate that rests on them can't cover them when the rule is gone.
    """
    audits = routings.alias(place=PLACE).filter(audit_review__isnull=False, place__gt=after, place__lte=through)
    if (since := audits.aggregate(at=Min("routed_at"))["at"]) is None:
        return []
    rules: list[OwnRule] = []
    for row in PolicyVersion.objects.filter(workspace=workspace, area=RoutingPolicy.area).order_by("-version"):
        rules += RoutingPolicy.model_validate(row.values).own_rules
        if row.created_at < since:
            break
    if not rules:
        return []
    taken = routings.filter(routed_at__gte=since).annotate(
        name=Func("own_rules", function="unnest", output_field=TextField())
    )
    names = set(taken.values_list("name", flat=True).distinct())
    return list({tuple(sorted(rule.filter.items())): rule.filter for rule in rules if rule.name in names}.values())
