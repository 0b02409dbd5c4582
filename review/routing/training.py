"""From a judge's labelled verdicts to a risk rule's numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from calibration.stats.risk import JudgedCase, RiskTable, fit_regression
from judgegov.base.policies.queries import current
from review.cases.queries import part_digests
from review.judges.judgments import load_margins
from review.judges.models import Judge
from review.privacy.policy import ScanPolicy
from review.routing.risk import Adviser, RiskFormula, RiskInput, adviser_of, claim_of
from review.routing.rules import Facts
from review.routing.scoring import Votes, advice_on, inputs_of

# Rarer domains and hard types teach nothing, and may name a person.
LEAST_WITH_A_TAG = 10
# An adviser that is missing counts as the worst that it could have said, so one that is often missing only harms.
LEAST_COVERAGE = 0.5
CAUSES_TOLD = 5


class Training:
    """`facts` are those of cases with a stable verdict, and `truths` has people's verdict on each."""

    def __init__(
        self,
        judge: Judge,
        advisers: Sequence[Judge],
        facts: Mapping[int, Facts],
        votes: Votes,
        truths: Mapping[int, str],
        weights: Mapping[int, float] | None = None,
    ) -> None:
        self.judge, self.advisers, self.facts, self.votes = judge, advisers, facts, votes
        self.truths, self.weights = truths, weights or {}

    @cached_property
    def _as_fitted(self) -> dict[int, Adviser]:
        advisers = {}
        for each in self.advisers:
            ballots = filter(None, (self.votes.get((case, each.pk)) for case in self.facts))
            both = [len({vote.order for vote in cast}) > 1 for cast in ballots]
            usually = sum(both) > len(both) / 2
            advisers[each.pk] = Adviser(name=each.name, model=each.state.pinned_model, both_orders=usually)
        return advisers

    @cached_property
    def table(self) -> RiskTable:
        margins = load_margins(self.facts, [self.judge, *self.advisers])
        advice = {case: advice_on(case, self._as_fitted, self.votes) for case in self.facts}
        inputs = {case: inputs_of(own, advice[case], margins) for case, own in self.facts.items()}
        copies = copies_among(list(self.facts))
        seen = Counter(name for each in inputs.values() for name in each)
        tags = (name for name in seen if name.startswith(("domain:", "hard_type:")))
        scanner = current(self.judge.workspace, ScanPolicy).scanner()
        # A rule never changes, so no erasure could take personal data out of it.
        unused = {name for name in tags if seen[name] < LEAST_WITH_A_TAG or scanner.spans(name.partition(":")[2])}
        cases = [
            JudgedCase(
                inputs={name: value for name, value in inputs[case].items() if name not in unused},
                missing={str(adviser) for adviser in self._as_fitted.keys() - advice[case]},
                wrong=own.traits.verdict != self.truths[case],
                weight=self.weights.get(case, 1.0),
                copy_of=copies.get(case, case),
                claim=claim_of(own.traits.verdict),
            )
            for case, own in self.facts.items()
        ]
        return RiskTable.of(cases, {name: str(adviser) for name in seen if (adviser := adviser_of(name))})

    def formula(self, cuts: dict[str, float]) -> tuple[RiskFormula, list[str]]:
        """With what makes a verdict risky, the strongest first."""
        table = self.table
        fitted = fit_regression(table.values, table.wrong, table.weights)
        columns = zip(table.names, fitted.slopes, fitted.centres, fitted.lows, fitted.highs, strict=True)
        inputs = [RiskInput(name=name, slope=s, centre=c, low=low, high=high) for name, s, c, low, high in columns]
        formula = RiskFormula(
            judge_id=self.judge.pk,
            advisers=self._as_fitted,
            intercept=fitted.intercept,
            inputs=tuple(each for each in inputs if each.slope),
            cuts=cuts,
        )
        strongest = (inputs[place] for place in np.argsort(-np.abs(fitted.slopes * fitted.spreads)))
        # A verdict, like a domain, is told by what it is and not by what it isn't.
        told = [x for x in strongest if x.slope > 0 or (x.slope and not x.name.startswith(("verdict:", "domain:")))]
        return formula, [formula.in_words(each) for each in told[:CAUSES_TOLD]]


def usually_heard(judges: Sequence[Judge], votes: Votes, cases: int) -> list[Judge]:
    """Those that judged enough of so many cases to be of use, the most often heard first."""
    heard = Counter(judge_id for _, judge_id in votes)
    usual = [each for each in judges if heard[each.pk] >= max(1, LEAST_COVERAGE * cases)]
    return sorted(usual, key=lambda each: -heard[each.pk])


def copies_among(case_ids: Sequence[int]) -> dict[int, object]:
    """Equal for cases with the same input and answers, in either order."""
    digests = part_digests(case_ids, "input", "answer_a", "answer_b")
    return {case_id: (asked, frozenset(answers)) for case_id, (asked, *answers) in digests.items()}
