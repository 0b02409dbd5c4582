"""Get decisions on the answers that a check waits for: from the judge where it has authority, else from people."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import Conflict, NotFound
from review.calls.traffic import request_calls
from review.cases.models import readable
from review.cases.queries import lock_cases
from review.cases.suites.models import Answer, Suite
from review.judges.models import Judgment
from review.labels.models import Review
from review.routing.actions import BATCH, mark_due, reconsider, route_due
from review.routing.asking import put_to_people
from review.routing.facts import current_lineup
from review.routing.models import Routing
from review.routing.queries import held_by_outage, require_other_raters
from review.suites.queries import showable
from review.suites.rules import Row, Tested


def settle_waiting(*, actor: Actor, suite: Suite, rows: Sequence[Row]) -> None:
    require(actor, Ability.SEND_CASES, suite.workspace)
    waiting = [answer for row in rows for answer in row.undecided]
    for start in range(0, len(waiting), BATCH):
        answers = waiting[start : start + BATCH]
        _route_stranded(suite.workspace, [each.case_id for each in answers])
        route_due(suite.workspace, sorted({case for each in answers for case in (each.case_id, each.first)}))
        _ask_people(actor, suite, unasked(answers), _disputed_texts(answers))


@transaction.atomic
def _route_stranded(workspace: Workspace, case_ids: Collection[int]) -> None:
    """A repeated answer stands for itself if the first one is gone, or lacks a verdict that this one has."""
    judged = Exists(Judgment.objects.filter(case=OuterRef("case"), run=None, verdict__isnull=False))
    of_no_use = ~readable(timezone.now(), "first__") | Q(judged, first__routing__judge_verdict=None)
    repeats = Answer.objects.filter(any_of("case_id", case_ids), of_no_use, case__routing=None)
    if stranded := sorted(showable(case for case, first in repeats.values_list("case", "first") if case != first)):
        lock_cases(stranded)
        mark_due(workspace.pk, set(stranded) - request_calls(workspace, new=[], held=stranded))


def unasked(answers: Collection[Tested]) -> list[int]:
    """One routed case for each of these texts that is still undecided, and that people have not been asked about."""
    alike = _routed(any_of("first_id", {each.first for each in answers}))
    reviews = Review.objects.real().filter(case=OuterRef("case")).exclude(state=Review.State.CANCELLED)
    decided = Q(case__routing__decision__isnull=False) & ~Q(any_of("first_id", _disputed_texts(answers)))
    in_hand = alike.filter(Q(Exists(reviews)) | decided)
    free = alike.exclude(first__in=in_hand.values("first"))
    return sorted(dict(free.order_by("case").values_list("first", "case")).values())


def _disputed_texts(answers: Collection[Tested]) -> set[int]:
    return {each.first for each in answers if each.is_disputed}


def _routed(among: Q) -> QuerySet[Answer]:
    return Answer.objects.filter(among, readable(timezone.now(), "case__"), case__routing__isnull=False)


@transaction.atomic
def _ask_people(actor: Actor, suite: Suite, case_ids: Sequence[int], disputed: Collection[int]) -> None:
    if not case_ids:
        return
    workspace = suite.workspace
    lock_cases(case_ids)
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    # The judge may have gained authority since they came.
    reconsider(actor, workspace, case_ids, held_by_outage(workspace), current_lineup(workspace), unasked=True)
    open_to_doubt = Q(decision=None) | Q(case__suite_answer__first__in=disputed)
    reasons = dict(Routing.objects.filter(any_of("case_id", case_ids), open_to_doubt).values_list("pk", "reasons"))
    if opened := put_to_people(workspace, reasons, Review.Kind.ESCALATION, reasons=reasons):
        record(actor, "suite.people_asked", workspace, suite, case_ids=to_ranges(opened))


@transaction.atomic
def ask_people_to_look(*, actor: Actor, suite: Suite, case_id: int) -> None:
    """About one answer, decided or not. Its decision stands meanwhile, and the asker, who saw it, gets no seat."""
    require(actor, Ability.MANAGE, suite.workspace)
    if (answer := Answer.objects.filter(input__suite=suite, case=case_id).first()) is None:
        raise NotFound(f"That case is no answer to {suite}.")
    if (routed := _routed(Q(first=answer.first_id)).order_by("case").last()) is None:
        raise Conflict("That answer still waits for its judges, or its text is gone.")
    lock_cases([routed.case_id])
    has_seen = Answer.objects.filter(first=answer.first_id, case__routing__decision__isnull=False).exists()
    if has_seen:
        require_other_raters(actor, suite.workspace)
    barred = {routed.case_id: [actor.user_id]} if actor.user_id and has_seen else None
    put_to_people(suite.workspace, [routed.case_id], Review.Kind.ESCALATION, barred=barred)
    record(actor, "suite.people_asked", suite.workspace, suite, case_ids=to_ranges([routed.case_id]))
