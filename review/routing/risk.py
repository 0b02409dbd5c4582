"""A fitted risk rule at work: what it reads of a case, the score that it gives, and why."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from math import exp, log
from typing import NamedTuple

from pydantic import BaseModel

from review.judges.judgments import Vote
from review.routing.slices import Traits

CAUSES_KEPT = 3
OTHER_JUDGE = "the rule was fitted for another judge"
_OF_AN_ADVISER = ("agrees", "confidence", "margin")


class Signals(NamedTuple):
    """What is known of a case with a stable verdict when it is routed."""

    traits: Traits
    lengths: tuple[int, int]
    votes: Sequence[Vote]
    advice: Mapping[int, Sequence[Vote]]  # By adviser, without those that are missing.
    margins: Mapping[int, float]  # By judgment: how far its scores lean to `pass`, or to answer A.


class Risk(NamedTuple):
    chance: float
    over_cut: bool
    causes: Sequence[str] = ()


class Adviser(BaseModel, frozen=True):
    name: str
    model: str
    both_orders: bool = False

    def is_heard(self, votes: Sequence[Vote]) -> bool:
        """Only with a verdict in every call, from the model and in the orders that the rule was fitted on."""
        for vote in votes:
            if not vote.verdict or vote.served_model not in ("", self.model):
                return False
        return in_both_orders(votes) if self.both_orders else bool(votes)


def in_both_orders(votes: Sequence[Vote]) -> bool:
    return len({vote.order for vote in votes}) > 1


def inputs_of(signals: Signals) -> dict[str, float]:
    """Each is named `kind` or `kind:value`; an adviser's value is its id. An input that is left out is 0."""
    traits, (length_a, length_b), votes, advice, margins = signals
    verdict = traits.verdict
    inputs = {f"verdict:{verdict}": 1.0, "length": log(1 + max(length_a, length_b)), f"domain:{traits.domain}": 1.0}
    if verdict in ("a", "b"):
        inputs["length_ratio"] = log((1 + length_a) / (1 + length_b)) * (1 if verdict == "a" else -1)
    for name in traits.hard_types:
        inputs[f"hard_type:{name}"] = 1.0
    for vote in votes:
        if vote.evidence_found is not None:
            inputs["quotes_found" if vote.evidence_found else "quotes_not_found"] = 1.0
    for adviser, cast in ((None, votes), *advice.items()):
        agreeing, stated, sureness = 0, 0, 0.0
        for vote in cast:
            agreeing += vote.verdict == verdict
            if vote.confidence is not None:
                stated += 1
                sureness += _log_odds(vote.confidence) * (1 if vote.verdict == verdict else -1)
        agrees, confidence, margin = _input_names(adviser)
        if adviser is not None:
            inputs[agrees] = agreeing / len(cast)
        elif not stated:
            inputs["no_confidence"] = 1.0
        if stated:
            inputs[confidence] = sureness / stated
        if margins and (leanings := [margins[vote.id] for vote in cast if vote.id in margins]):
            lean = sum(leanings) / len(leanings)
            inputs[margin] = -abs(lean) if verdict == "tie" else lean if verdict in ("pass", "a") else -lean
    return inputs


@cache
def _input_names(adviser: int | None) -> list[str]:
    return [kind if adviser is None else f"{kind}:{adviser}" for kind in _OF_AN_ADVISER]


def _log_odds(chance: float) -> float:
    held = min(max(chance, 0.001), 0.999)
    return log(held / (1 - held))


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

    @cached_property
    def assess(self) -> "Scorer":
        return Scorer(self)

    def in_words(self, each: RiskInput) -> str:
        """What this input says of a case when it raises the risk."""
        kind, _, value = each.name.partition(":")
        adviser = adviser_of(each.name)
        subject = self.advisers[adviser].name if adviser is not None else value or "the judge"
        if kind == "domain" and not value:
            return "it has no domain" if each.slope > 0 else "it has a domain"
        return _WORDS[kind][each.slope > 0].format(subject)


class Scorer:
    """A formula made ready for many cases."""

    def __init__(self, formula: RiskFormula) -> None:
        inputs, self.intercept, self.cuts = formula.inputs, formula.intercept, formula.cuts
        self.terms = {x.name: (place, x.slope, x.centre, x.low, x.high) for place, x in enumerate(inputs)}
        self.advisers = [adviser_of(each.name) for each in inputs]
        # What an adviser left unsaid counts as the worst that it could have said, so no case looks safer for it.
        unsaid = [
            min(max(0.0, x.low), x.high) if adviser is None else x.high if x.slope > 0 else x.low
            for x, adviser in zip(inputs, self.advisers, strict=True)
        ]
        self.parts = [x.slope * (value - x.centre) for x, value in zip(inputs, unsaid, strict=True)]
        # Causes outlive erasure, and a domain can name a person.
        self.causes = ["its domain" if x.name.startswith("domain:") else formula.in_words(x) for x in inputs]
        self.silences = {
            pk: f"{each.name} gave no verdict, or came from another model" for pk, each in formula.advisers.items()
        }

    def __call__(self, signals: Signals) -> Risk:
        parts, terms = self.parts.copy(), self.terms
        for name, value in inputs_of(signals).items():
            if name in terms:
                place, slope, centre, low, high = terms[name]
                parts[place] = slope * ((low if value < low else high if value > high else value) - centre)
        score, cut = self.intercept + sum(parts), self.cuts.get(signals.traits.verdict or "", self.cuts.get(""))
        chance = 1 / (1 + exp(min(-score, 700)))
        if cut is not None and score <= cut:
            return Risk(chance, False)
        ranked = sorted(range(len(parts)), key=parts.__getitem__, reverse=True)[:CAUSES_KEPT]
        return Risk(chance, True, list(dict.fromkeys([self._cause(at, signals) for at in ranked if parts[at] > 0])))

    def _cause(self, place: int, signals: Signals) -> str:
        adviser = self.advisers[place]
        return self.causes[place] if adviser is None or adviser in signals.advice else self.silences[adviser]
