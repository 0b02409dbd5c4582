"""A risk rule at work: what it reads of a case, the score that it gives, and why."""

from collections.abc import Mapping, Sequence
from math import exp, inf, log
from statistics import fmean

from review.judges.judgments import Vote, load_margins
from review.judges.models import Judge
from review.routing.risk import Adviser, Risk, RiskFormula, RiskInput, adviser_of, claim_of
from review.routing.rules import Facts

CAUSES_KEPT = 3
Votes = Mapping[tuple[int, int], Sequence[Vote]]
Advice = Mapping[int, Sequence[Vote]]


def advice_on(case_id: int, advisers: Mapping[int, Adviser], votes: Votes) -> Advice:
    """The votes of the advisers that are heard."""
    return {pk: votes[case_id, pk] for pk, each in advisers.items() if _is_heard(each, votes.get((case_id, pk), ()))}


def _is_heard(adviser: Adviser, votes: Sequence[Vote]) -> bool:
    """Only with a verdict in every call, from the model and in the orders that it was fitted on."""
    is_whole = all(vote.verdict and vote.served_model in ("", adviser.model) for vote in votes)
    return is_whole and len({vote.order for vote in votes}) >= (2 if adviser.both_orders else 1)


def inputs_of(case: Facts, advice: Advice, margins: Mapping[int, float]) -> dict[str, float]:
    """What a rule reads of a case with a stable verdict.

    An input is named `kind` or `kind:value`; an adviser's value is its id. `margins` says how far each judgment's
    scores lean to `pass`, or to answer A.
    """
    verdict, votes, (length_a, length_b) = case.traits.verdict, case.ballot.votes, case.lengths
    inputs = {f"verdict:{verdict}": 1.0, f"domain:{case.traits.domain}": 1.0, "length": log(1 + max(case.lengths))}
    inputs |= {f"hard_type:{name}": 1.0 for name in case.traits.hard_types}
    if verdict in ("a", "b"):
        inputs["length_ratio"] = log((1 + length_a) / (1 + length_b)) * (1 if verdict == "a" else -1)
    for vote in votes:
        if vote.evidence_found is not None:
            inputs["quotes_found" if vote.evidence_found else "quotes_not_found"] = 1.0
    inputs |= _sureness("", votes, verdict, margins)
    if "confidence" not in inputs:
        inputs["no_confidence"] = 1.0
    for pk, cast in advice.items():
        inputs[f"agrees:{pk}"] = sum(vote.verdict == verdict for vote in cast) / len(cast)
        inputs |= _sureness(f":{pk}", cast, verdict, margins)
    return inputs


def _sureness(whose: str, votes: Sequence[Vote], verdict: str | None, margins: Mapping[int, float]) -> dict[str, float]:
    """How far one judge's confidence and scores back the verdict."""
    inputs = {}
    if stated := [(vote.confidence, vote.verdict == verdict) for vote in votes if vote.confidence is not None]:
        inputs[f"confidence{whose}"] = fmean(_log_odds(chance) * (1 if agrees else -1) for chance, agrees in stated)
    if leanings := [margins[vote.id] for vote in votes if vote.id in margins]:
        lean = fmean(leanings)
        inputs[f"margin{whose}"] = -abs(lean) if verdict == "tie" else lean if verdict in ("pass", "a") else -lean
    return inputs


def _log_odds(chance: float) -> float:
    held = min(max(chance, 0.001), 0.999)
    return log(held / (1 - held))


def _parts(formula: RiskFormula, case: Facts, advice: Advice, margins: Mapping[int, float]) -> list[float]:
    inputs = inputs_of(case, advice, margins)
    return [each.part(inputs.get(each.name, each.unsaid)) for each in formula.inputs]


def scores_of(
    formula: RiskFormula, judge: Judge, advisers: Mapping[int, Adviser], cases: Mapping[int, Facts], votes: Votes
) -> list[float]:
    """The log-odds that each of these stable verdicts is wrong."""
    margins = margins_for(formula, judge, cases)
    return [
        formula.intercept + sum(_parts(formula, own, advice_on(case, advisers, votes), margins))
        for case, own in cases.items()
    ]


def margins_for(formula: RiskFormula, judge: Judge, cases: Mapping[int, Facts]) -> dict[int, float]:
    if not formula.reads_margins:
        return {}
    return load_margins(cases, Judge.objects.filter(pk__in=[judge.pk, *formula.advisers]))


def assess(formula: RiskFormula, case: Facts, advice: Advice, margins: Mapping[int, float]) -> Risk:
    parts = _parts(formula, case, advice, margins)
    score = formula.intercept + sum(parts)
    chance = 1 / (1 + exp(min(-score, 700)))
    if score <= formula.cuts.get(claim_of(case.traits.verdict), -inf):
        return Risk(chance, False)
    strongest = sorted(zip(parts, formula.inputs, strict=True), key=lambda pair: -pair[0])[:CAUSES_KEPT]
    causes = (_cause(formula, each, advice) for part, each in strongest if part > 0)
    return Risk(chance, True, list(dict.fromkeys(causes)))


def _cause(formula: RiskFormula, each: RiskInput, advice: Advice) -> str:
    if (pk := adviser_of(each.name)) is not None and pk not in advice:
        return f"{formula.advisers[pk].name} gave no verdict, or came from another model"
    # Causes outlive erasure, and a domain can name a person.
    return "its domain" if each.name.startswith("domain:") else formula.in_words(each)
