import sys
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC

from django.db.models import Avg, Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound
from review.calls.failures import UNHEARD
from review.calls.models import Batch, Call, Limits
from review.judges.judgments import Vote, load_votes
from review.judges.models import Judge, Judgment
from review.labels.blindness import masked

# A judgment's place: the case, the order and the repeat.
Slot = tuple[int, str, int]


def limits_of(judge: Judge) -> Limits:
    """Until it is given its own, a judge is called like its parent."""
    if limits := Limits.objects.filter(judge=judge).first():
        return limits
    limits = limits_of(judge.parent) if judge.parent else Limits()
    limits.judge, limits.next_call_at = judge, None
    return limits


def settled_slots(judge: Judge, case_ids: Iterable[int]) -> set[Slot]:
    """Where the judge has had its say. A bad reply is its say: asking until it parses would flatter the judge."""
    said = Judgment.objects.filter(any_of("case_id", case_ids), judge__unindexed=judge.pk, run=None).exclude(
        failure__in=UNHEARD
    )
    return set(said.values_list("case_id", "order", "repeat"))


def lost_to_outage(judge: Judge, case_ids: Iterable[int], run_id: int | None = None) -> set[int]:
    """Cases with a call that never reached the judge's model, and was not made good since.

    An outage is not evidence: whatever counts a judge's judgments leaves these out, for it and against it.
    """
    made = Judgment.objects.filter(judge=judge, run=run_id)
    same_slot = made.filter(case=OuterRef("case"), order=OuterRef("order"), repeat=OuterRef("repeat"))
    failed = made.filter(any_of("case_id", case_ids), failure__in=UNHEARD)
    return set(failed.exclude(Exists(same_slot.exclude(failure__in=UNHEARD))).values_list("case_id", flat=True))


def heard_votes(judge: Judge, case_ids: Iterable[int], run_id: int | None = None) -> dict[int, list[Vote]]:
    """The votes that are evidence about a judge, by case."""
    votes = {case_id: cast for (case_id, _), cast in load_votes(case_ids, [judge.pk], run_id).items()}
    lost = lost_to_outage(judge, votes, run_id)
    return {case_id: cast for case_id, cast in votes.items() if case_id not in lost}


@dataclass
class Spending:
    """A judge's, since midnight UTC."""

    total: float
    dearest: float | None  # None until a call has been answered.

    def add(self, cost: float) -> None:
        self.total += cost
        self.dearest = max(self.dearest or 0, cost) or None

    def calls_left(self, limits: Limits) -> int:
        """A call's cost is known only afterwards, so each is taken to cost what the dearest did."""
        if limits.daily_spend is None:
            return sys.maxsize
        left = max(limits.daily_spend - self.total, 0)
        return int(left / self.dearest) if self.dearest else int(left > 0)


def spending_today(judge: Judge) -> Spending:
    midnight = timezone.now().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    paid = Call.objects.filter(judge=judge, finished_at__gte=midnight, cost__gt=0)
    return Spending(**paid.aggregate(total=Sum("cost", default=0), dearest=Max("cost")))


def mean_call_cost(judge: Judge) -> float | None:
    """Over its last thousand answered calls, at today's prices. None without calls or without prices."""
    answered = Call.objects.filter(judge=judge, finished_at__isnull=False, input_tokens__gt=0).order_by("-finished_at")
    tokens = answered[:1000].aggregate(sent=Avg("input_tokens", default=0), received=Avg("output_tokens", default=0))
    return limits_of(judge).cost(tokens["sent"], tokens["received"]) or None


def batches_with_progress() -> QuerySet[Batch]:
    """Each has its job's progress, its `failed` calls and its `cost`."""
    return Batch.objects.annotate(
        **{name: F(f"job__{name}") for name in ("done", "total", "created_at", "finished_at")},
        failed=Count("calls", filter=Q(calls__state=Call.State.DONE) & ~Q(calls__cause="")),
        cost=Sum("calls__cost", default=0),
    ).order_by("-id")


def get_batch(workspace: Workspace, pk: int) -> Batch:
    if batch := batches_with_progress().filter(judge__workspace=workspace, pk=pk).first():
        return batch
    raise NotFound("There is no such batch of calls in this workspace.")


def failures_among(calls: QuerySet[Call]) -> list[tuple[str, str, int]]:
    """The commonest reasons for no verdict: cause, detail and number of calls."""
    failed = calls.exclude(cause="").values_list("cause", "detail").annotate(count=Count("id"))
    return list(failed.order_by("-count", "cause")[:5])


def visible_calls(actor: Actor, workspace: Workspace) -> QuerySet[Call]:
    calls = Call.objects.filter(judge__workspace=workspace, case__sealed=False).select_related("case")
    return calls.exclude(masked(actor, workspace, case="case"))
