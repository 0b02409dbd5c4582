"""Put cases to people on the workspace's terms."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import cache

from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.cases.models import Case, readable
from review.decisions.policy import RoutingPolicy
from review.labels.deadlines import DeadlinePolicy, Terms, terms_for
from review.labels.reviews import Wanted, open_reviews

# Work that goes last has long enough not to be raised over the rest for a missed deadline.
LAST_IN_THE_QUEUE = timedelta(days=30)


def put_to_people(
    workspace: Workspace,
    case_ids: Iterable[int],
    kind: str,
    *,
    reasons: Mapping[int, Collection[str]] | None = None,
    barred: Mapping[int, Sequence[int]] | None = None,
    draws: Mapping[int, float] | None = None,
    last: bool = False,
) -> dict[int, int]:
    """Review ids by case; cases whose text is gone get none. Callers hold the cases' locks and record the event.

    Cases with `draws` are served in that order, after those of high impact.
    """
    cases = Case.objects.filter(any_of("id", case_ids), readable(timezone.now()), workspace=workspace).order_by("id")
    rows = list(cases.values_list("id", "impact", "domain"))
    if not rows:
        return {}
    deadlines, raters = current(workspace, DeadlinePolicy), current(workspace, RoutingPolicy).raters
    reasons, barred, draws = reasons or {}, barred or {}, draws or {}

    @cache
    def terms(impact: str, domain: str, why: tuple[str, ...]) -> Terms:
        usual = terms_for(deadlines, impact=impact, domain=domain, reasons=why, raters=raters)
        return Terms(max(usual.time_allowed, LAST_IN_THE_QUEUE), 0, usual.raters) if last else usual

    wanted = [
        Wanted(
            case_id,
            domain,
            kind,
            terms(impact, domain, tuple(reasons.get(case_id, ()))),
            barred.get(case_id, ()),
            draw=0 if impact == "high" else draws.get(case_id, 0),
        )
        for case_id, impact, domain in rows
    ]
    return open_reviews(workspace, wanted)
