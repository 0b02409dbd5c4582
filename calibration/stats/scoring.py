"""A judge's figures against human labels, each with the cases behind it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from calibration.stats.rates import Rate, rate, wilson

# What a judge's votes on a case amount to when they are not one verdict.
SPLIT = "split"
NO_VERDICT = "none"


@dataclass(frozen=True)
class JudgeAnswer:
    """One judgment. Scores are shares of their scale; a pair's are keyed by side and criterion, as `a:grounding`."""

    verdict: str | None
    order: str = "ab"
    repeat: int = 0
    scores: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Observation:
    """One case: every vote of one judge on it, and the human verdict. A case `lost` to an outage has no votes."""

    case: int
    truth: str
    votes: tuple[JudgeAnswer, ...]
    major: bool = False
    slices: tuple[tuple[str, str], ...] = ()
    lost: bool = False

    @cached_property
    def outcome(self) -> str:
        verdicts = {vote.verdict or NO_VERDICT for vote in self.votes}
        if not verdicts or NO_VERDICT in verdicts:
            return NO_VERDICT
        return verdicts.pop() if len(verdicts) == 1 else SPLIT

    def verdicts_in(self, order: str) -> set[str]:
        return {vote.verdict for vote in self.votes if vote.order == order and vote.verdict}

    @property
    def agrees(self) -> bool:
        return self.outcome == self.truth

    @property
    def unanswered(self) -> bool:
        return self.outcome == NO_VERDICT

    @property
    def false_pass(self) -> bool:
        return self.truth == "fail" and self.outcome == "pass"

    @property
    def false_fail(self) -> bool:
        return self.truth == "pass" and self.outcome == "fail"

    @property
    def in_both_orders(self) -> bool:
        return bool(self.verdicts_in("ab") and self.verdicts_in("ba"))

    @property
    def in_one_order(self) -> bool:
        """Of a pair: it was answered, and never asked the other way round."""
        return not (self.in_both_orders or self.unanswered)

    @property
    def reverses(self) -> bool:
        return self.in_both_orders and self.verdicts_in("ab") != self.verdicts_in("ba")

    @property
    def missed(self) -> bool:
        return self.false_pass or (self.outcome in ("a", "b") and not self.agrees and self.in_both_orders)

    @property
    def missed_major(self) -> bool:
        return self.missed and self.major


# The cases behind each figure, by the name that links and the API use.
CASES_BEHIND: dict[str, Callable[[Observation], bool]] = {
    "all": lambda seen: True,
    "agreement": lambda seen: seen.agrees,
    "disagreement": lambda seen: not (seen.agrees or seen.lost),
    "fpr": lambda seen: seen.false_pass,
    "fnr": lambda seen: seen.false_fail,
    "reversal_disagreement": lambda seen: seen.reverses,
    "missed_failures": lambda seen: seen.missed,
    "major_missed_failures": lambda seen: seen.missed_major,
    "no_verdict": lambda seen: seen.unanswered,
    "lost_to_outage": lambda seen: seen.lost,
}


@dataclass(frozen=True)
class Figures:
    """Rates that don't apply to the kind of workspace are None."""

    size: int
    agreement: Rate
    fpr: Rate | None
    fnr: Rate | None
    per_order_accuracy: Rate | None
    reversal_disagreement: Rate | None
    missed_failures: int
    major_missed_failures: int
    major_cases: int  # Those on which a miss would be major.
    no_verdict: int
    lost_to_outage: int  # Those of `no_verdict` that no other figure counts.

    @property
    def rates(self) -> dict[str, Rate | None]:
        names = ("agreement", "fpr", "fnr", "per_order_accuracy", "reversal_disagreement")
        return {name: getattr(self, name) for name in names}


def score(observations: Sequence[Observation], *, pairwise: bool) -> Figures:
    heard = [seen for seen in observations if not seen.lost]

    def count(figure: str) -> int:
        return sum(map(CASES_BEHIND[figure], observations))

    def labelled(verdict: str) -> int:
        return sum(seen.truth == verdict for seen in heard)

    in_both_orders = sum(seen.in_both_orders for seen in observations)
    return Figures(
        size=len(observations),
        agreement=rate(count("agreement"), len(heard)),
        fpr=None if pairwise else rate(count("fpr"), labelled("fail")),
        fnr=None if pairwise else rate(count("fnr"), labelled("pass")),
        per_order_accuracy=_per_order_accuracy(heard) if pairwise else None,
        reversal_disagreement=rate(count("reversal_disagreement"), in_both_orders) if pairwise else None,
        missed_failures=count("missed_failures"),
        major_missed_failures=count("major_missed_failures"),
        major_cases=sum(seen.major and seen.truth != "pass" for seen in heard),
        no_verdict=count("no_verdict"),
        lost_to_outage=count("lost_to_outage"),
    )


def _per_order_accuracy(observations: Sequence[Observation]) -> Rate:
    correct = sum(vote.verdict == seen.truth for seen in observations for vote in seen.votes)
    # A case that was never judged stays in the denominator, once for each order.
    total = sum(len(seen.votes) or 2 for seen in observations)
    if not total:
        return rate(0, 0)
    # The orders of a case are one observation, so the interval is as wide as the number of cases makes it.
    cases = len(observations)
    return Rate(correct, total, correct / total, *wilson(correct / total * cases, cases))


def confusion(observations: Iterable[Observation]) -> dict[tuple[str, str], list[int]]:
    """Cases by (human verdict, the judge's outcome)."""
    cells = defaultdict(list)
    for seen in observations:
        cells[seen.truth, seen.outcome].append(seen.case)
    return dict(cells)


def by_slice(observations: Iterable[Observation]) -> dict[tuple[str, str], list[Observation]]:
    slices = defaultdict(list)
    for seen in observations:
        for key in seen.slices:
            slices[key].append(seen)
    return dict(sorted(slices.items()))


@dataclass(frozen=True)
class Discordance:
    """The cases, of `n`, on which only one of two judges made some error."""

    candidate_only: list[int]
    baseline_only: list[int]
    n: int

    @property
    def counts(self) -> tuple[int, int, int]:
        return len(self.candidate_only), len(self.baseline_only), self.n


def discordance(
    candidate: Sequence[Observation], baseline: Sequence[Observation], errs: Callable[[Observation], bool]
) -> Discordance:
    if {seen.case for seen in candidate} != {seen.case for seen in baseline}:
        raise ValueError("A paired comparison needs both judges on the same cases.")
    ours, theirs = ({seen.case for seen in side if errs(seen)} for side in (candidate, baseline))
    return Discordance(sorted(ours - theirs), sorted(theirs - ours), len(candidate))


def verdict_changed(reference: Sequence[JudgeAnswer], current: Sequence[JudgeAnswer]) -> bool:
    """Whether the first vote in any order of the reference differs. Repeats are ignored: runs differ in them."""

    def first_votes(votes: Sequence[JudgeAnswer]) -> dict[str, str | None]:
        return {vote.order: vote.verdict for vote in sorted(votes, key=lambda vote: -vote.repeat)}

    return not first_votes(reference).items() <= first_votes(current).items()


def score_changes(pairs: Iterable[tuple[Sequence[JudgeAnswer], Sequence[JudgeAnswer]]]) -> dict[str, list[float]]:
    """For each criterion, each case's absolute change of score from its (reference, current) votes.

    A score that the reference has and the current run lacks counts as the whole scale.
    """
    changes = defaultdict(list)
    for reference, current in pairs:
        now = _mean_scores(current)
        of_case = defaultdict(list)
        for key, before in _mean_scores(reference).items():
            of_case[key.rpartition(":")[2]].append(abs(now[key] - before) if key in now else 1.0)
        for criterion, sides in of_case.items():
            changes[criterion].append(fmean(sides))
    return dict(changes)


def _mean_scores(votes: Sequence[JudgeAnswer]) -> dict[str, float]:
    keys = {key for vote in votes for key in vote.scores}
    return {key: fmean(vote.scores[key] for vote in votes if key in vote.scores) for key in sorted(keys)}
