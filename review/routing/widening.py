"""Raise the audit probability of the cases routed so far. Their draws were kept, so the sample stays random.

Each batch is a range of case ids, which say nothing of the draws, so the sample is random between batches too.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.jobs.actions import start_job
from judgegov.base.jobs.tasks import Work
from judgegov.base.rows import update_rows
from review.cases.models import readable
from review.cases.queries import lock_cases
from review.labels.models import Review
from review.routing.actions import small_batches
from review.routing.asking import put_to_people
from review.routing.models import Routing

# A page leaves more than this to a job.
MOST_AT_ONCE = 5000


def widen_sample(*, actor: Actor, workspace: Workspace, probability: float, among: Q | None = None) -> int:
    """Returns how many cases that drew."""
    _check(actor, workspace, probability)
    batches = small_batches(_case_ids(_below(workspace, probability).filter(among or Q())))
    return sum(_widen(actor, workspace, probability, batch) for batch in batches)


def ask_for_wider_sample(*, actor: Actor, workspace: Workspace, probability: float, among: Q | None = None) -> int:
    """Like `widen_sample`, but many cases are left to a job. Returns how many it draws."""
    _check(actor, workspace, probability)
    below = _below(workspace, probability).filter(among or Q())
    if (total := below.count()) <= MOST_AT_ONCE:
        return widen_sample(actor=actor, workspace=workspace, probability=probability, among=among)
    drawn = _drawn(below, probability).count()
    arguments = {"probability": probability, "among": _case_ids(below) if among else None}
    start_job(actor, workspace, "wider_sample", "Widening the random sample", total=total, arguments=arguments)
    return drawn


class Widening(Work):
    def run(self) -> None:
        workspace, probability = self.job.workspace, self.job.arguments["probability"]
        below = _below(workspace, probability).filter(routed_at__lte=self.job.created_at)
        among = self.job.arguments.get("among")
        case_ids = _case_ids(below.filter(any_of("case_id", among)) if among else below)
        done = max(self.job.total - len(case_ids), 0)
        for batch in small_batches(case_ids):
            _widen(self.job.actor, workspace, probability, batch)
            self.checkpoint(done=(done := min(done + len(batch), self.job.total)))


def _check(actor: Actor, workspace: Workspace, probability: float) -> None:
    require(actor, Ability.MANAGE, workspace)
    if not 0 < probability <= 1:
        raise Refused("The probability must be above 0 and at most 1.", field="probability")


def _below(workspace: Workspace, probability: float) -> QuerySet[Routing]:
    readable_now = readable(timezone.now(), "case__")
    return Routing.objects.traffic().filter(readable_now, workspace=workspace, audit_probability__lt=probability)


def _drawn(below: QuerySet[Routing], probability: float) -> QuerySet[Routing]:
    return below.filter(draw__gte=F("audit_probability"), draw__lt=probability)


def _case_ids(routings: QuerySet[Routing]) -> list[int]:
    return list(routings.order_by("pk").values_list("pk", flat=True))


@transaction.atomic
def _widen(actor: Actor, workspace: Workspace, probability: float, case_ids: Sequence[int]) -> int:
    lock_cases(case_ids)
    below = _below(workspace, probability).filter(any_of("case_id", case_ids))
    drawn = _case_ids(_drawn(below, probability))
    below.update(audit_probability=probability)
    # A case that people here have already rated blind needs no second review.
    rated = Review.objects.filter(any_of("case_id", drawn), kind="escalation", resolution__verdict__isnull=False)
    reviews = dict(rated.values_list("case_id", "id"))
    reviews |= put_to_people(workspace, set(drawn) - reviews.keys(), Review.Kind.AUDIT)
    update_rows(Routing, [{"case_id": case, "audit_review_id": review} for case, review in reviews.items()])
    record(actor, "sample.widened", workspace, probability=probability, drawn=len(drawn))
    return len(drawn)
