"""A ladder as routing reads it: a frozen risk rule that puts each verdict on a step, from the safest upwards."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from judgegov.base.composed import composed_once
from review.cases.slices import ABOVE_ALL_STEPS, step_name
from review.judges.models import Judge
from review.routing.models import Ladder
from review.routing.policy import RoutingPolicy
from review.routing.risk import Adviser, StepRule, claim_of


class ActiveLadder(NamedTuple):
    id: int
    rule: StepRule
    aims: Mapping[str, int]
    """By claim, the widest step that people's reviews are to prove."""

    def step_of(self, verdict: str | None, score: float) -> str:
        steps = self.rule.steps.get(claim_of(verdict), ())
        return step_name(self.id, next((each.percent for each in steps if score <= each.edge), ABOVE_ALL_STEPS))

    def advisers(self, judge: Judge, policy: RoutingPolicy) -> dict[int, Adviser]:
        """Those that it may still read. Any other counts as the worst that it could have said."""
        members = {each.pk for each in judge.members.values()}
        fitted = self.rule.formula.advisers
        return {pk: each for pk, each in fitted.items() if pk in members or each.name in policy.advisers}


def active_ladders(judge: Judge | None) -> list[ActiveLadder]:
    """Oldest first. Only the newest has aims."""
    if judge is None:
        return []
    found = (ActiveLadder(pk, _parsed(numbers), aims) for pk, numbers, aims in _active(judge.workspace_id))
    return [each for each in found if each.rule.formula.judge_id in judge.line]


@composed_once
def _active(workspace_id: int) -> QuerySet[Any]:
    ladders = Ladder.objects.active().filter(workspace=workspace_id)
    return ladders.values_list("id", Cast("numbers", TextField()), "aims")


_parsed = lru_cache(StepRule.model_validate_json)
