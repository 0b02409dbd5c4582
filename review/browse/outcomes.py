"""What came of each criterion of one case."""

from typing import Literal

from pydantic import BaseModel, Field

from review.cases.models import Case
from review.criteria.table import Criterion
from review.judges.models import Judge, Judgment
from review.judges.queries import live_judge
from review.labels.by_criterion import CriterionLabels
from review.labels.models import Review
from review.routing.models import Routing

Verdict = Literal["pass", "fail"]


class CriterionOutcome(BaseModel):
    title: str
    critical: bool
    outcome: Verdict | None = Field(description="People's verdict, or else the judge's where it decided the case.")
    judge: str | None
    judge_id: int | None
    verdict: Verdict | None = Field(description="That judge's, on this criterion.")
    score: float | str | None = Field(description="As that judge gave it.")
    people: Verdict | None


def outcomes_of(case: Case) -> dict[str, CriterionOutcome]:
    """By criterion. Empty for a pair, and where neither a judge nor a person has spoken of any."""
    routing = Routing.objects.select_related("decision", "judge__state", "judge__criteria").filter(case=case).first()
    judge = routing.judge if routing else live_judge(case.workspace)
    if judge is None or case.workspace.is_pairwise:
        return {}
    standing = Review.objects.standing().filter(case=case, resolution__verdict__isnull=False)
    labels = CriterionLabels(dict(standing.values_list("case", "resolution")))
    judgments = list(Judgment.objects.filter(case=case, judge__in=[judge.pk, *judge.parts], run=None).order_by("id"))
    by_judge = bool(routing and routing.decision and routing.decision.grant_id)
    outcomes = {}
    for criterion in judge.table.criteria:
        own = judge.members.get(criterion.key) if judge.members else judge
        verdict, score = _said(own, criterion, judgments)
        people = labels.on(criterion).get(case.pk)
        outcomes[criterion.key] = CriterionOutcome.model_validate(
            {
                **{"title": criterion.title, "critical": criterion.critical, "verdict": verdict, "score": score},
                **{"judge": own and own.name, "judge_id": own and own.pk, "people": people},
                "outcome": people or (verdict if by_judge else None),
            }
        )
    return outcomes if judge.members or any(each.verdict or each.people for each in outcomes.values()) else {}


def _said(
    judge: Judge | None, criterion: Criterion, judgments: list[Judgment]
) -> tuple[str | None, float | str | None]:
    """Of several judgments the last fail, or else the last."""

    def word(judgment: Judgment) -> tuple[str | None, float | str | None]:
        score = (judgment.scores_a or {}).get(criterion.key)
        if judge and judge.criterion:
            return judgment.verdict, (judgment.category or judgment.score) if score is None else score
        return None if score is None else "pass" if score >= criterion.pass_mark else "fail", score

    words = [word(each) for each in reversed(judgments) if judge and each.judge_id == judge.pk]
    return max(words, key=lambda said: said[0] == "fail", default=(None, None))
