"""A ladder as routing reads it: a frozen risk rule that puts each verdict on a step, from the safest upwards."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from judgegov.base.composed import composed_once
from review.authority.state import Authority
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

    def is_under_way(self, claim: str) -> bool:
        return claim in self.aims or (claim in self.rule.fitted_for and claim in self.rule.steps)

    def advisers(self, judge: Judge, policy: RoutingPolicy) -> dict[int, Adviser]:
        """Those that it may still read. Any other counts as the worst that it could have said."""
        members = {each.pk for each in judge.members.values()}
        fitted = self.rule.formula.advisers
        return {pk: each for pk, each in fitted.items() if pk in members or each.name in policy.advisers}


def active_ladders(authority: Authority) -> list[ActiveLadder]:
    """Oldest first. Only the newest has aims."""
    if authority.judge is None:
        return []
    return [
        ActiveLadder(pk, _parsed(numbers), aims)
        for pk, numbers, aims, judge_id, created_at in _active(authority.workspace.pk)
        if still_fits(authority, judge_id, created_at)
    ]


def still_fits(authority: Authority, judge_id: int, fitted_at: datetime) -> bool:
    """A rule reads how sure each of a team's judges is, so it holds only until one is switched or suspended."""
    judge, since = authority.judge, authority.relies_from
    return judge is not None and judge.pk == judge_id and (since is None or fitted_at >= since)


@composed_once
def _active(workspace_id: int) -> QuerySet[Any]:
    ladders = Ladder.objects.active().filter(workspace=workspace_id)
    return ladders.values_list("id", Cast("numbers", TextField()), "aims", "judge", "created_at")


_parsed = lru_cache(StepRule.model_validate_json)
