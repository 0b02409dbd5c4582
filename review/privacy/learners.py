"""The judges that an erasure would stop, for its preview."""

from dataclasses import dataclass
from typing import Literal

from django.db.models import QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.authority.state import Authority
from review.authority.stops import SEATED
from review.cases.models import Case
from review.judges.homework import learners_of
from review.judges.models import JudgeState, LearnedPrompt


@dataclass(frozen=True)
class StoppedJudge:
    """Its instructions were learned from a case that is to be erased, so it will give no more verdicts."""

    name: str
    effect: Literal["suspended", "silenced", "retired"]


def judges_stopped_by(workspace: Workspace, cases: QuerySet[Case]) -> list[StoppedJudge]:
    """One with authority is suspended. A live one without is silenced: it stays live until a switch."""
    learned = LearnedPrompt.objects.filter(workspace=workspace).exclude(text="").values_list("id", "case_ids")
    prompts = [pk for pk, case_ids in learned if cases.filter(any_of("id", case_ids)).exists()]
    stopped = []
    for judge in learners_of(prompts):
        if Authority(workspace).held_by(judge):
            stopped.append(StoppedJudge(judge.name, "suspended"))
        elif (mode := judge.state.mode) != JudgeState.Mode.RETIRED:
            stopped.append(StoppedJudge(judge.name, "silenced" if mode in SEATED else "retired"))
    return stopped
