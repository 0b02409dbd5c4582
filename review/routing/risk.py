"""A fitted risk rule as it is stored, with a cut or with steps, and its inputs in words."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from pydantic import BaseModel

OTHER_JUDGE = "the rule was fitted for another judge"
_OF_AN_ADVISER = ("agrees", "confidence", "margin")


class Risk(NamedTuple):
    chance: float
    over_cut: bool
    causes: Sequence[str] = ()


class Adviser(BaseModel, frozen=True):
    name: str
    model: str
    both_orders: bool = False


def claim_of(verdict: str | None) -> str:
    """Passes and fails have a limit each. All verdicts on pairs share one."""
    return verdict if verdict in ("pass", "fail") else ""


def adviser_of(name: str) -> int | None:
    kind, _, value = name.partition(":")
    return int(value) if value and kind in _OF_AN_ADVISER else None


# What an input means when it is low, and when it is high.
_WORDS = {
    "verdict": ("the verdict is not “{}”", "the verdict is “{}”"),
    "length": ("the answer is short", "the answer is long"),
    "length_ratio": ("the judge chose the shorter answer", "the judge chose the longer answer"),
    "domain": ("the domain is not “{}”", "the domain is “{}”"),
    "hard_type": ("it lacks the hard type “{}”", "it has the hard type “{}”"),
    "quotes_found": ("the judge quotes nothing from the case", "the judge quotes the case"),
    "quotes_not_found": ("the judge makes up no quote", "a quote is not in the case"),
    "no_confidence": ("the judge gives a confidence", "the judge gives no confidence"),
    "agrees": ("{} disagrees", "{} agrees"),
    "confidence": ("{} has little confidence in this verdict", "{} is sure of this verdict"),
    "margin": ("{}'s scores hardly back this verdict", "{}'s scores back this verdict by far"),
}


class RiskInput(BaseModel, frozen=True):
    name: str
    slope: float
    centre: float
    low: float
    high: float

    @cached_property
    def unsaid(self) -> float:
        """What an adviser left unsaid counts as the worst that it could have said, so no case looks safer for it."""
        return 0 if adviser_of(self.name) is None else self.high if self.slope > 0 else self.low

    def part(self, value: float) -> float:
        return self.slope * (min(max(value, self.low), self.high) - self.centre)


class RiskFormula(BaseModel, frozen=True):
    """Log-odds of a wrong verdict, as plain numbers. A verdict is risky when they are over its cut."""

    judge_id: int
    advisers: dict[int, Adviser]
    intercept: float
    inputs: tuple[RiskInput, ...]
    cuts: dict[str, float]  # For `pass` and `fail`, or under "" for a pair's verdict. Without one, all are risky.

    @cached_property
    def reads_margins(self) -> bool:
        return any(each.name.startswith("margin") for each in self.inputs)

    def in_words(self, each: RiskInput) -> str:
        """What this input says of a case when it raises the risk."""
        kind, _, value = each.name.partition(":")
        adviser = adviser_of(each.name)
        subject = self.advisers[adviser].name if adviser is not None else value or "the judge"
        if kind == "domain" and not value:
            return "it has no domain" if each.slope > 0 else "it has a domain"
        return _WORDS[kind][each.slope > 0].format(subject)


class LadderStep(BaseModel, frozen=True):
    percent: int  # Of the verdicts of its claim that the rules allow.
    edge: float  # The highest log-odds in it.
    share: float  # Of all traffic.
    error: float  # As the fit expects it.


class StepRule(BaseModel, frozen=True):
    formula: RiskFormula
    steps: dict[str, tuple[LadderStep, ...]]  # By claim, the safest first.
    causes: tuple[str, ...]
    one_order: bool  # It was fitted on pairs that the judge saw in one order only.
    fitted_for: tuple[str, ...] = ()  # The claims that wanted steps then. The others have theirs in reserve.
