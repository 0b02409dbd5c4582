"""Put cases to people on the workspace's terms."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.cases.models import Case, readable
from review.labels.deadlines import DeadlinePolicy, Terms, terms_for
from review.labels.reviews import NewReview, open_reviews
from review.routing.own_rules import with_own_terms
from review.routing.policy import RoutingPolicy

# Work that goes last has long enough not to be raised over the rest for a missed deadline.
LAST_IN_THE_QUEUE = timedelta(days=30)


def put_to_people(
    workspace: Workspace,
    case_ids: Iterable[int],
    kind: str,
    *,
    reasons: Mapping[int, Collection[str]] | None = None,
    own_rules: Mapping[int, Collection[str]] | None = None,
    barred: Mapping[int, Sequence[int]] | None = None,
    draws: Mapping[int, float] | None = None,
    risks: Mapping[int, float] | None = None,
    last: bool = False,
) -> dict[int, int]:
    """Review ids by case; cases whose text is gone get none. Callers hold the cases' locks and record the event.

    Cases with `draws` are served in that order, after those of high impact. With `risks`, the riskiest go first
    among those due in the same hour.
    """
    if not (case_ids := list(case_ids)):
        return {}
    if not (rows := readable_cases(workspace.pk, case_ids, timezone.now())):
        return {}
    terms_of = terms_in(workspace)
    reasons, own_rules, barred, draws = reasons or {}, own_rules or {}, barred or {}, draws or {}

    def terms(case_id: int, impact: str, domain: str) -> Terms:
        usual = terms_of(impact, domain, tuple(reasons.get(case_id, ())), tuple(own_rules.get(case_id, ())))
        return Terms(max(usual.time_allowed, LAST_IN_THE_QUEUE), 0, usual.raters) if last else usual

    wanted = [
        NewReview(
            case_id,
            domain,
            kind,
            terms(case_id, impact, domain),
            barred.get(case_id, ()),
            draw=0 if impact == "high" else draws.get(case_id, 0),
            risk=None if risks is None else risks.get(case_id, 0),
        )
        for case_id, impact, domain in rows
    ]
    return open_reviews(workspace, wanted)


@composed_once
def readable_cases(workspace_id: int, case_ids: Iterable[int], now: datetime) -> QuerySet[Any]:
    cases = Case.objects.filter(any_of("id", case_ids), readable(now), workspace=workspace_id).order_by("id")
    return cases.values_list("id", "impact", "domain")


def terms_in(workspace: Workspace) -> Callable[..., Terms]:
    deadlines, policy = current(workspace, DeadlinePolicy), current(workspace, RoutingPolicy)

    @cache
    def terms(impact: str, domain: str, reasons: tuple[str, ...], own_rules: tuple[str, ...]) -> Terms:
        usual = terms_for(deadlines, impact=impact, domain=domain, reasons=reasons, raters=policy.raters)
        return with_own_terms(usual, [rule for rule in policy.own_rules if rule.name in own_rules], impact, reasons)

    return terms
