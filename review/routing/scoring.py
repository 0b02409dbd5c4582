"""A risk rule at work: what it reads of cases, the scores that it gives, and why. It takes many cases at once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from review.judges.judgments import Vote
from review.routing.risk import Adviser, Risk, RiskFormula, adviser_of
from review.routing.rules import Facts

CAUSES_KEPT = 3
Votes = Mapping[tuple[int, int], Sequence[Vote]]
Places = NDArray[np.intp]


class Inputs:
    """What a rule reads of cases with a stable verdict: for each input, the places of those that have it, and values.

    An input is named `kind` or `kind:value`; an adviser's value is its id. `margins` says how far each judgment's
    scores lean to `pass`, or to answer A.
    """

    def __init__(
        self, cases: Mapping[int, Facts], advisers: Mapping[int, Adviser], votes: Votes, margins: Mapping[int, float]
    ) -> None:
        self.count, self.margins = len(cases), margins
        self.verdicts = np.array([each.traits.verdict for each in cases.values()], object)
        self.columns: dict[str, tuple[Places, Any]] = {}
        self.heard: dict[int, NDArray[np.bool_]] = {}
        self._add_cases(cases.values())
        self._add_own(_Ballots([each.ballot.votes for each in cases.values()]))
        for pk, adviser in advisers.items():
            self._add_advice(pk, adviser, _Ballots([votes.get((case_id, pk), ()) for case_id in cases]))

    def by_case(self) -> list[dict[str, float]]:
        cases: list[dict[str, float]] = [{} for _ in range(self.count)]
        for name, (places, values) in self.columns.items():
            for place, value in zip(places.tolist(), np.broadcast_to(values, len(places)).tolist(), strict=True):
                cases[place][name] = value
        return cases

    def _add(self, name: str, values: Any, where: Any) -> None:
        places = np.flatnonzero(where)
        self.columns[name] = places, values[places] if np.ndim(values) else values

    def _add_cases(self, cases: Collection[Facts]) -> None:
        domains, hard_types = defaultdict(list), defaultdict(list)
        for place, each in enumerate(cases):
            domains[each.traits.domain].append(place)
            for name in each.traits.hard_types:
                hard_types[name].append(place)
        for kind, tagged in (("domain", domains), ("hard_type", hard_types)):
            self.columns |= {f"{kind}:{name}": (np.array(places), 1.0) for name, places in tagged.items()}
        for verdict in set(self.verdicts):
            self._add(f"verdict:{verdict}", 1.0, self.verdicts == verdict)
        a, b = 1 + np.fromiter(chain.from_iterable([each.lengths for each in cases]), float).reshape(-1, 2).T
        self.columns["length"] = np.arange(self.count), np.log(np.maximum(a, b))
        side = (self.verdicts == "a") * 1 - (self.verdicts == "b")
        self._add("length_ratio", np.log(a / b) * side, side)

    def _add_own(self, votes: "_Ballots") -> None:
        for name, found in (("quotes_found", True), ("quotes_not_found", False)):
            self._add(name, 1.0, votes.with_any("evidence_found", {found}))
        stated = self._add_sureness("", votes, np.ones(self.count, bool))
        self._add("no_confidence", 1.0, ~stated)

    def _add_advice(self, pk: int, adviser: Adviser, votes: "_Ballots") -> None:
        """It is heard only with a verdict in every call, from the model and in the orders that it was fitted on."""
        other_models = set(votes.column("served_model")) - {"", adviser.model}
        heard = (votes.counts > 0) & ~votes.with_any("verdict", {None}) & ~votes.with_any("served_model", other_models)
        if adviser.both_orders:
            heard &= votes.with_any("order", {"ab"}) & votes.with_any("order", {"ba"})
        self.heard[pk] = heard
        self._add(f"agrees:{pk}", votes.means(votes.agree_with(self.verdicts))[0], heard)
        self._add_sureness(f":{pk}", votes, heard)

    def _add_sureness(self, suffix: str, votes: "_Ballots", heard: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Returns the cases on which a confidence was stated."""
        if self.margins:
            lean, scored = votes.means(np.array([*map(self.margins.get, votes.column("id"))], float))
            backing = np.where((self.verdicts == "pass") | (self.verdicts == "a"), lean, -lean)
            self._add(f"margin{suffix}", np.where(self.verdicts == "tie", -abs(lean), backing), heard & scored)
        held = np.array(votes.column("confidence"), float).clip(0.001, 0.999)
        sureness, stated = votes.means(np.log(held / (1 - held)) * np.where(votes.agree_with(self.verdicts), 1, -1))
        self._add(f"confidence{suffix}", sureness, heard & stated)
        return stated


class _Ballots:
    """One judge's votes on all the cases, as columns."""

    def __init__(self, ballots: Sequence[Sequence[Vote]]) -> None:
        self.counts = np.fromiter(map(len, ballots), np.intp)
        self.cases = np.repeat(np.arange(len(ballots)), self.counts)
        self.columns = dict(zip(Vote._fields, zip(*chain.from_iterable(ballots), strict=True), strict=False))
        self.verdicts = np.array(self.column("verdict"), object)

    def column(self, field: str) -> Sequence[Any]:
        return self.columns.get(field, ())

    def agree_with(self, verdicts: NDArray[Any]) -> NDArray[np.float64]:
        return (self.verdicts == verdicts[self.cases]) * 1.0

    def with_any(self, field: str, values: set[Any]) -> NDArray[np.bool_]:
        """The cases with a vote that has one of these values."""
        found = np.zeros(len(self.counts), bool)
        if not values.isdisjoint(self.column(field)):
            found[self.cases[np.fromiter(map(values.__contains__, self.column(field)), bool)]] = True
        return found

    def means(self, values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Each case's mean over its votes that are not NaN, and whether it has any."""
        given = ~np.isnan(values)
        counts = np.bincount(self.cases[given], minlength=len(self.counts))
        return np.bincount(self.cases[given], values[given], len(self.counts)) / np.maximum(counts, 1), counts > 0


def assess(formula: RiskFormula, inputs: Inputs) -> list[Risk]:
    parts = np.empty((len(formula.inputs), inputs.count))
    for part, each in zip(parts, formula.inputs, strict=True):
        # What an adviser left unsaid counts as the worst that it could have said, so no case looks safer for it.
        part[:] = 0 if adviser_of(each.name) is None else each.high if each.slope > 0 else each.low
        if each.name in inputs.columns:
            places, values = inputs.columns[each.name]
            part[places] = values
        part[:] = each.slope * (part.clip(each.low, each.high) - each.centre)
    scores = formula.intercept + sum(parts, np.zeros(inputs.count))  # In one order, however many cases there are.
    cuts = np.full(inputs.count, formula.cuts.get("", -np.inf))
    for verdict, cut in formula.cuts.items():
        cuts[inputs.verdicts == verdict] = cut
    risks = [Risk(chance, False) for chance in (1 / (1 + np.exp(np.minimum(-scores, 700)))).tolist()]
    risky = np.flatnonzero(~(scores <= cuts))
    for place, causes in zip(risky.tolist(), _causes(formula, inputs, parts, risky), strict=True):
        risks[place] = Risk(risks[place].chance, True, causes)
    return risks


def _causes(formula: RiskFormula, inputs: Inputs, parts: NDArray[np.float64], cases: Places) -> Iterator[list[str]]:
    """For each of these cases, the inputs that raise its risk most."""
    words = np.empty((len(parts), len(cases)), object)
    for row, each in zip(words, formula.inputs, strict=True):
        # Causes outlive erasure, and a domain can name a person.
        row[:] = "its domain" if each.name.startswith("domain:") else formula.in_words(each)
        if (pk := adviser_of(each.name)) is not None:
            row[~inputs.heard[pk][cases]] = f"{formula.advisers[pk].name} gave no verdict, or came from another model"
    words[parts[:, cases] <= 0] = ""
    strongest = np.argsort(-parts[:, cases], axis=0, kind="stable")[:CAUSES_KEPT]
    return (list(dict.fromkeys(filter(None, own))) for own in np.take_along_axis(words, strongest, 0).T.tolist())
