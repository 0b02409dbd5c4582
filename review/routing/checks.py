"""The other evaluators of a case's file, which the deciding judge's pass does not overrule."""

from collections.abc import Collection, Mapping

from django.db.models import Exists, OuterRef, Q

from judgegov.base.db import any_of
from review.judges.models import Judge, JudgeState, Judgment


def not_cleared(checked_by: Mapping[int, Collection[str]], judge: Judge) -> set[int]:
    """The cases that one of their checks fails, has only crashed on, or gives a score that nobody can read yet.

    A team's members don't count: the criteria table says what their failures mean. Nor do a cascade's stages.
    """
    own = [source.pk for source in judge.sources]
    passed = Judgment.objects.filter(case=OuterRef("case"), judge=OuterRef("judge"), run=None, verdict="pass")
    unanswered = Q(failure__in=Judgment.UNREAD) | Q(~Exists(passed), verdict=None)
    in_use = ~Q(judge__state__mode=JudgeState.Mode.RETIRED)
    against = (Q(verdict="fail") | unanswered & in_use) & ~any_of("judge__unindexed", own)
    said = Judgment.objects.filter(any_of("case_id", checked_by), against | Q(said_fail=True), run=None)
    rows = said.values_list("case_id", "judge_id", "judge__name")
    members = own if judge.colleagues else ()
    return {case for case, judge_id, name in rows if name in checked_by[case] and judge_id not in members}
