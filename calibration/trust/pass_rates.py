"""What share of all answers people would have passed (for pairs: preferred), beside the judge's raw figure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Count
from pydantic import BaseModel, Field

from calibration.stats.pass_rate import PassRate, Stratum, true_pass_rate
from calibration.stats.rates import Rate, rate
from calibration.trust.labels import DRAWN, SAMPLED, flag, with_labels
from judgegov.base.access.models import Workspace

MOST_GENERATORS = 50


class CorrectedRate(BaseModel):
    generator: str | None = Field(description="Null for all cases; in pairs that is how often answer A wins.")
    judge: Rate = Field(description="Over the cases on which the judge had a stable verdict.")
    true: PassRate


class PassRates(BaseModel):
    overall: CorrectedRate
    generators: list[CorrectedRate]


class LabelGroup(NamedTuple):
    """Cases that were routed and labelled alike."""

    model_a: str
    model_b: str
    stratum: str
    probability: float
    drawn: bool
    judge: str | None
    people: str | None
    cases: int


def pass_rates(workspace: Workspace) -> PassRates:
    columns = ("case__model_a", "case__model_b", "stratum", "audit_probability", "drawn", "judge_verdict", "people")
    rows = with_labels(workspace).annotate(drawn=flag(DRAWN)).values_list(*columns).annotate(Count("pk"))
    groups = [LabelGroup(*row) for row in rows]
    success = "a" if workspace.is_pairwise else "pass"
    by_generator: dict[str, list[tuple[LabelGroup, str]]] = defaultdict(list)
    for group in groups:
        if group.model_a != group.model_b:
            by_generator[group.model_a].append((group, success))
            by_generator[group.model_b].append((group, "b"))
    by_generator.pop("", None)
    rates = [corrected(generator, own) for generator, own in by_generator.items()]
    largest = sorted(rates, key=lambda each: (-each.true.cases, each.generator))[:MOST_GENERATORS]
    return PassRates(overall=corrected(None, ((group, success) for group in groups)), generators=largest)


def corrected(generator: str | None, groups: Iterable[tuple[LabelGroup, str]]) -> CorrectedRate:
    """Each group comes with the verdict that is a success for this generator."""
    strata: dict[object, Counter[str]] = defaultdict(Counter)
    judged = judge_passed = 0
    for group, success in groups:
        judged += group.cases * (group.judge is not None)
        judge_passed += group.cases * (group.judge == success)
        sampled = group.stratum == SAMPLED
        counts = strata[(group.judge == success, group.probability) if sampled else group.stratum]
        counts["size"] += group.cases
        if group.drawn or not sampled:
            counts["labelled" if group.people else "unanswered"] += group.cases
            counts["passed"] += group.cases * (group.people == success)
    true = true_pass_rate(Stratum(c["size"], c["labelled"], c["passed"], c["unanswered"]) for c in strata.values())
    return CorrectedRate(generator=generator, judge=rate(judge_passed, judged), true=true)
