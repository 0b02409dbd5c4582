"""What may explain a fall: the release or model that came with it, and what people said of the failed answers."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from django.db.models import Count, Q
from pydantic import BaseModel, Field

from calibration.quality.models import Fall
from calibration.quality.scope import COLUMNS, day_of
from judgegov.base.db import any_of
from review.cases.models import Case, CaseText
from review.labels.models import RatingText, Review
from review.routing.queries import traffic

# Of the answers. A smaller change in the mix is ordinary.
LEAST_SHIFT = 0.25


class FallShift(BaseModel):
    """A release or model that has taken over from another."""

    by: Literal["release", "model"]
    new: str
    old: str = Field(description="Empty where the earlier answers named none.")
    before: float = Field(description="The new one's share of the answers before the fall.")
    after: float = Field(description="Its share since.")


class FailedAnswer(NamedTuple):
    case: Case
    text: CaseText | None
    reason: str


def shifts_with(fall: Fall) -> Iterator[FallShift]:
    cases = traffic(fall.workspace).annotate(day=day_of()).filter(day__gte=fall.baseline_from)
    if fall.where.domain is not None:
        cases = cases.filter(domain=fall.where.domain)
    if fall.ended_at:
        cases = cases.filter(received_at__lte=fall.ended_at)
    counts = {"before": Count("pk", filter=Q(day__lt=fall.since)), "after": Count("pk", filter=Q(day__gte=fall.since))}
    for by in ("release", "model"):
        rows = list(cases.values_list(COLUMNS[by]).annotate(**counts))
        before, after = sum(row[1] for row in rows), sum(row[2] for row in rows)
        if not (before and after):
            return
        shares = {name: (earlier / before, later / after) for name, earlier, later in rows}
        gains = {name: later - earlier for name, (earlier, later) in shares.items()}
        new, old = max(gains, key=gains.__getitem__), min(gains, key=gains.__getitem__)
        if new and gains[new] >= LEAST_SHIFT:
            yield FallShift(by=by, new=new, old=old, before=shares[new][0], after=shares[new][1])


def with_reasons(cases: Sequence[Case]) -> list[FailedAnswer]:
    ids = [case.pk for case in cases]
    settled = Review.objects.standing().filter(any_of("case_id", ids))
    said = RatingText.objects.filter(rating__review__in=settled, rating__amendment=None, rating__verdict="fail")
    reasons = dict(said.exclude(reason="").order_by("pk").values_list("case", "reason"))
    texts = CaseText.objects.in_bulk(ids)
    return [FailedAnswer(case, texts.get(case.pk), reasons.get(case.pk, "")) for case in cases]
