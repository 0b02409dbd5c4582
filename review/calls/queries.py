from collections.abc import Iterable
from datetime import UTC

from django.db.models import Avg, Count, Q, QuerySet, Sum
from django.utils import timezone

from judgegov.access.models import Workspace
from judgegov.access.roles import Actor
from judgegov.db import any_of
from judgegov.errors import NotFound
from review.calls.failures import UNHEARD
from review.calls.models import Batch, Call, Limits
from review.judges.models import Judge, Judgment
from review.labeling.blindness import masked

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
    said = Judgment.objects.filter(any_of("case_id", case_ids), judge=judge, run=None).exclude(failure__in=UNHEARD)
    return set(said.values_list("case_id", "order", "repeat"))


def spent_today(judge: Judge) -> float:
    midnight = timezone.now().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return Call.objects.filter(judge=judge, finished_at__gte=midnight).aggregate(sum=Sum("cost"))["sum"] or 0


def mean_call_cost(judge: Judge) -> float | None:
    """Over its last thousand answered calls, at today's prices. None without calls or without prices."""
    answered = Call.objects.filter(judge=judge, finished_at__isnull=False, input_tokens__gt=0).order_by("-finished_at")
    tokens = answered[:1000].aggregate(sent=Avg("input_tokens", default=0), received=Avg("output_tokens", default=0))
    return limits_of(judge).cost(tokens["sent"], tokens["received"]) or None


def batches_with_progress() -> QuerySet[Batch]:
    """Each has `done`, `failed` and `cost`."""
    done = Q(calls__state=Call.State.DONE)
    return Batch.objects.annotate(
        done=Count("calls", filter=done),
        failed=Count("calls", filter=done & ~Q(calls__cause="")),
        cost=Sum("calls__cost", default=0),
    ).order_by("-id")


def get_batch(workspace: Workspace, pk: int) -> Batch:
    if batch := batches_with_progress().filter(judge__workspace=workspace, pk=pk).first():
        return batch
    raise NotFound("There is no such batch of calls in this workspace.")


def calls_done(batch: Batch) -> int:
    return batch.calls.filter(state=Call.State.DONE).count()


def failures_among(calls: QuerySet[Call]) -> list[tuple[str, str, int]]:
    """The commonest reasons for no verdict: cause, detail and number of calls."""
    failed = calls.exclude(cause="").values_list("cause", "detail").annotate(count=Count("id"))
    return list(failed.order_by("-count", "cause")[:5])


def visible_calls(actor: Actor, workspace: Workspace) -> QuerySet[Call]:
    calls = Call.objects.filter(judge__workspace=workspace, case__sealed=False).select_related("case")
    return calls.exclude(masked(actor, workspace, case="case"))
