"""Which judge of a cascade to call next, so that none is paid for a case that an earlier stage is sure of."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import QuerySet

from judgegov.base.db import any_of
from review.calls.failures import UNHEARD
from review.calls.models import Call
from review.judges.kinds.cascade import Cascade
from review.judges.models import Judge


def next_stages(cascade: Judge, case_ids: Collection[int], run_id: int | None = None) -> dict[Judge, list[int]]:
    """The cases that have come to each called judge, and on which it has not begun."""
    due: dict[Judge, list[int]] = defaultdict(list)
    for case_id, reached in Cascade(cascade).reached(sorted(case_ids), run_id).items():
        stage, hearing = reached[-1]
        if not (hearing.has_begun or stage.is_recorded):
            due[stage].append(case_id)
    return due


def unsettled_stages(
    cascade: Judge, case_ids: Collection[int], tried: Collection[tuple[int, int]] = ()
) -> dict[Judge, list[int]]:
    """Like `next_stages`, but a judge that an outage kept from speaking is asked again, unless it was just `tried`."""
    due: dict[Judge, list[int]] = defaultdict(list)
    for case_id, reached in Cascade(cascade).reached(sorted(case_ids)).items():
        for stage, hearing in reached:
            is_lacking = not hearing.has_ended or hearing.failure in UNHEARD
            if is_lacking and not stage.is_recorded and (case_id, stage.pk) not in tried:
                due[stage].append(case_id)
                break
    return due


def being_asked(calls: QuerySet[Call], case_ids: Collection[int]) -> set[int]:
    """The cases for which one of these calls has yet to end."""
    unended = calls.filter(any_of("case_id", case_ids)).exclude(state=Call.State.DONE)
    return set(unended.values_list("case_id", flat=True))
