"""Try other rules, panels and thresholds on labelled history, through the routing rule itself."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Literal

import orjson
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from calibration.stats.certification import CONFIDENCE_GRID
from calibration.stats.weighted import WeightedShare, weighted_share
from calibration.trust.labels import History, gold_history, traffic_history
from calibration.trust.policy import TrustPolicy
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from review.calls.queries import mean_call_cost
from review.cases.records import Name
from review.judges.homework import homework_among
from review.judges.judgments import stable_verdict
from review.judges.models import Judge
from review.judges.queries import find_judge
from review.queue.capacity import recent_pace
from review.routing.facts import as_if_unseen, current_lineup, load_facts
from review.routing.policy import OPTIONAL_RULES, RoutingPolicy
from review.routing.rules import Facts, audit_probability, reasons_for

Rule = Literal[
    "hard_type",
    "low_critical_score",
    "same_lineage",
    "insufficient_grounding",
    "order_untested",
    "judge_disagreement",
    "require_evidence",
    "require_context",
]
PER_CASES = 1000
_BLANKED: dict[str, Any] = {"ballot": None, "panel": (), "risk": None, "lengths": (0, 0), "received_at": None}


class ReplayRequest(BaseModel):
    """Whatever is left out stays as it is now."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    judge: Name | None = None
    panel: list[Name] | None = Field(None, max_length=10)
    rules: list[Rule] | None = Field(None, max_length=len(OPTIONAL_RULES), description="The rules that are on.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="0 means no minimum.")
    gold: Name | None = Field(None, description="A gold set to replay over, in place of labelled traffic.")


class ReplayedPolicy(BaseModel):
    name: str
    kind: Literal["step", "threshold", "current", "tried"]
    sent: WeightedShare
    errors: WeightedShare = Field(description="Errors let through, as a share of all cases.")
    errors_alone: WeightedShare = Field(description="The same errors among the cases decided alone, as certified.")
    reviewer_hours: float = Field(description="For 1,000 cases, blind audits included.")
    model_calls: float = Field(description="For 1,000 cases.")
    model_spend: float | None = Field(description="For 1,000 cases; null unless every judge's calls have a price.")
    error_cases: SkipJsonSchema[list[int]] = Field(exclude=True)


class RuleWorth(BaseModel):
    rule: str
    name: str
    on: bool
    errors: WeightedShare = Field(description="The judge's errors among the cases that only this rule sends to people.")
    reviewer_hours: float = Field(description="For 1,000 cases.")
    hours_per_error: float | None
    verdict: Literal["earns_its_cost", "does_not", "unclear"]


class ReplayResult(BaseModel):
    """An estimate from history, not a certificate."""

    judge: str
    source: str
    labelled: int
    unrepresented: int = Field(description="Cases that no labelled one stands for. The intervals let them be anything.")
    error_limit: float
    seconds_per_rating: float
    policies: list[ReplayedPolicy]
    rules: list[RuleWorth]


def replay(workspace: Workspace, request: ReplayRequest) -> ReplayResult:
    lineup, now = current_lineup(workspace), current(workspace, RoutingPolicy)
    judge = find_judge(workspace, request.judge) if request.judge else lineup.judge
    if judge is None:
        raise Refused("There is no live judge. Name the judge to replay.", field="judge")
    panel = lineup.panel if request.panel is None else [find_judge(workspace, name) for name in set(request.panel)]
    panel = sorted((each for each in panel if each != judge), key=lambda each: each.pk)
    changes: dict[str, Any] = {} if request.rules is None else {rule: rule in request.rules for rule in OPTIONAL_RULES}
    if request.min_confidence is not None:
        changes["min_confidence"] = request.min_confidence or None
    if judge != lineup.judge:  # A risk rule knows only the judge that it was fitted for.
        changes["risk_rule"] = None
    tried = now.model_copy(update=changes)

    history = gold_history(workspace, request.gold) if request.gold else traffic_history(workspace)
    history = history.without(homework_among(history.weights, judge, *panel, lineup.judge, *lineup.panel))
    runs = _Runs(workspace, history, judge, panel, tried)
    policies, rules = [], []
    if history.cases:
        policies, rules = [*runs.steps(), *runs.thresholds()], list(runs.worth_of_rules())
        if (judge, list(panel), tried) == (lineup.judge, list(lineup.panel), now):
            policies.append(runs.outcome("Current policy", "current", now))
        else:
            if lineup.judge:
                as_now = _Runs(workspace, history, lineup.judge, lineup.panel, now)
                policies.append(as_now.outcome("Current policy", "current", now))
            policies.append(runs.outcome("Your policy", "tried", tried))
    return ReplayResult(
        judge=judge.name,
        source=history.source,
        labelled=len(history.cases),
        unrepresented=history.unrepresented,
        error_limit=runs.limit,
        seconds_per_rating=runs.seconds,
        policies=policies,
        rules=rules,
    )


class _Runs:
    """One judge and panel over one history. Authority is left out: a grant says nothing about a rule's worth.

    The rule runs some thirty times, so `facts` holds only the first of the cases that are `alike` to it.
    """

    def __init__(
        self, workspace: Workspace, history: History, judge: Judge, panel: Sequence[Judge], policy: RoutingPolicy
    ) -> None:
        self.history, self.policy, self.pairwise = history, policy, workspace.is_pairwise
        loaded = as_if_unseen(workspace, policy, load_facts(workspace, list(history.weights), judge, panel, policy))
        self.alike = {cases[0]: cases for cases in group_alike(loaded, policy)}
        self.facts = {first: loaded[first] for first in self.alike}
        self.weights = {first: Counter(map(history.weights.__getitem__, cases)) for first, cases in self.alike.items()}
        self.cases = loaded.keys()
        self.prices = [mean_call_cost(each) for each in (judge, *panel)]
        self.seconds, self.limit = (
            recent_pace(workspace, timezone.now()).seconds_per_rating,
            current(workspace, TrustPolicy).error_limit,
        )
        population = sum(history.weights.values())
        self.scale = PER_CASES / population if population else 0.0
        self.hours_a_review = policy.raters * self.seconds / 3600
        self.one_vote = {case: _first_vote_only(facts) for case, facts in self.facts.items()}
        # A case that is let through has one verdict in all its votes, so the first tells whether it is wrong.
        self.wrong = {
            case
            for first, facts in self.one_vote.items()
            for case in self.alike[first]
            if case in history.cases and stable_verdict(facts.ballot.votes) != history.cases[case].verdict
        }

    def steps(self) -> Iterator[ReplayedPolicy]:
        """From a single vote to the tried policy's rules, one at a time; a rule that changes nothing is left out."""
        policy = self.policy.without_optional_rules().model_copy(update={"risk_rule": None})
        alone = {case: replace(facts, panel=()) for case, facts in self.facts.items()}
        one_vote = {case: replace(facts, panel=()) for case, facts in self.one_vote.items()}
        last = self.outcome("One vote", "step", policy.model_copy(update={"min_repeats": 1}), one_vote)
        yield last
        steps = [("+ reversal rule" if self.pairwise else "+ repeats must agree", policy, alone)]
        for rule in filter(lambda rule: getattr(self.policy, rule), OPTIONAL_RULES):
            policy = policy.model_copy(update={rule: True})
            steps.append((f"+ {OPTIONAL_RULES[rule]}", policy, self.facts if policy.judge_disagreement else alone))
        for name, policy, facts in steps:
            if (found := self.outcome(name, "step", policy, facts)).sent.count != last.sent.count:
                yield (last := found)

    def thresholds(self) -> Iterator[ReplayedPolicy]:
        if any(facts.traits.confidence is not None for facts in self.facts.values()):
            for least in reversed(CONFIDENCE_GRID):
                policy = self.policy.model_copy(update={"min_confidence": least})
                yield self.outcome(f"Confidence {least}", "threshold", policy)

    def outcome(
        self, name: str, kind: Any, policy: RoutingPolicy, facts: Mapping[int, Facts] | None = None
    ) -> ReplayedPolicy:
        facts = facts or self.facts
        sent = self._sent(facts, policy)
        reviews, calls = 0.0, [0.0] * len(self.prices)
        for case, own in facts.items():
            weight = sum(each * cases for each, cases in self.weights[case].items()) * self.scale
            reviews += weight * (1 if case in sent else audit_probability(own.traits, policy))
            for place, ballot in enumerate((own.ballot, *own.panel)):
                calls[place] += weight * len(ballot.votes)
        spend = [None if price is None else price * n for price, n in zip(self.prices, calls, strict=True) if n]
        return ReplayedPolicy(
            name=name,
            kind=kind,
            sent=weighted_share((case in sent, *each) for case in facts for each in self.weights[case].items()),
            errors=self._errors(self.cases, sent),
            errors_alone=self._errors(self.cases - sent),
            reviewer_hours=reviews * self.hours_a_review,
            model_calls=sum(calls),
            model_spend=None if None in spend else sum(filter(None, spend)),
            error_cases=sorted(self.wrong - sent),
        )

    def worth_of_rules(self) -> Iterator[RuleWorth]:
        """A rule earns its cost when the cases that only it catches are wrong more often than the error limit."""
        settings: list[tuple[str, str, Any, Any]] = [(rule, name, True, False) for rule, name in OPTIONAL_RULES.items()]
        if least := self.policy.min_confidence:
            settings.append(("min_confidence", f"confidence under {least:g}", least, None))
        lenient = self.policy.model_copy(update={"order_untested": False, "min_repeats": 1})
        stability = self._sent(self.facts, lenient) - self._sent(self.one_vote, lenient)
        catches = [("stability", "order reversal" if self.pairwise else "unstable repeats", True, stability)]
        for rule, name, on, off in settings:
            with_it, without = (
                self._sent(self.facts, self.policy.model_copy(update={rule: value})) for value in (on, off)
            )
            catches.append((rule, name, bool(getattr(self.policy, rule)), with_it - without))
        for rule, name, is_on, caught in catches:
            if not caught:
                continue
            errors = self._errors(caught)
            hours = sum(self.history.weights[case] for case in caught) * self.hours_a_review
            low, high = errors.low or 0.0, errors.high or 1.0
            yield RuleWorth(
                rule=rule,
                name=name,
                on=is_on,
                errors=errors,
                reviewer_hours=hours * self.scale,
                hours_per_error=self.hours_a_review / errors.value if errors.value else None,
                verdict="earns_its_cost" if low > self.limit else "does_not" if high < self.limit else "unclear",
            )

    def _errors(self, among: Iterable[int], sent: Set[int] = frozenset()) -> WeightedShare:
        """Those that people catch, in the cases `sent` to them, are none."""
        return self.history.error_share(dict.fromkeys(among, 1), self.wrong - sent, self.history.waiting.keys() - sent)

    def _sent(self, facts: Mapping[int, Facts], policy: RoutingPolicy) -> set[int]:
        return set().union(*(self.alike[first] for first, own in facts.items() if reasons_for(own, policy, None)))


def group_alike(facts: Mapping[int, Facts], policy: RoutingPolicy) -> Iterable[list[int]]:
    """Cases whose facts differ only in ids, times and numbers that no replayed policy tells apart."""
    groups = defaultdict(list)
    for case, own in facts.items():
        cuts = sorted({*CONFIDENCE_GRID, policy.min_confidence or 0, *(own.ballot.sure_from or {}).values()})
        likeness = (
            replace(own, traits=own.traits._replace(confidence=None), **_BLANKED),
            [
                (each[1:], [vote._replace(id=0, confidence=None) for vote in each.votes])
                for each in (own.ballot, *own.panel)
            ],
            [bisect_right(cuts, vote.confidence or 0) for vote in own.ballot.votes],
            own.traits.confidence is None,
            own.risk and own.risk.over_cut,
            audit_probability(own.traits, policy),
        )
        groups[orjson.dumps(likeness, default=tuple)].append(case)
    return groups.values()


def _first_vote_only(facts: Facts) -> Facts:
    first = sorted(facts.ballot.votes, key=lambda vote: (vote.order, vote.repeat))[:1]
    return replace(facts, ballot=facts.ballot._replace(votes=first, repeats=1))
