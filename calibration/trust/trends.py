"""The overview's measures over time, on traffic. Labelled cases are weighted by their chance of being labelled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Least, TruncDate
from django.utils import timezone
from pydantic import BaseModel, Field

from calibration.stats.pass_rate import Estimate, PassRate
from calibration.stats.rates import Rate, rate
from calibration.stats.weighted import Answered, Waiting, WeightedShare, share_with_backlog
from calibration.trust.labels import DRAWN, SAMPLED, LabelGroup, flag, label_groups, with_labels
from judgegov.base.access.models import Workspace
from review.calls.failures import UNHEARD
from review.judges.models import Judgment
from review.labels.reasons import Reason

HISTORY_DAYS = 91
PERIOD_DAYS = 14
MOST_GENERATORS = 50


class TrendPoint(BaseModel):
    first_day: date
    last_day: date
    share: WeightedShare


class Trend(BaseModel):
    recent: WeightedShare
    before: WeightedShare = Field(description="The period of the same length before the recent one.")
    points: list[TrendPoint]

    @property
    def direction(self) -> int:
        """1 or -1 when each period's figure lies outside the other's interval, else 0."""
        return _is_above(self.recent, self.before) - _is_above(self.before, self.recent)


def _is_above(upper: WeightedShare, lower: WeightedShare) -> bool:
    if upper.value is None or upper.low is None or lower.value is None or lower.high is None:
        return False
    return upper.value > lower.high and upper.low > lower.value


class Trends(BaseModel):
    recent_from: date
    recent_to: date
    order_stability: Trend
    hard_case_accuracy: Trend
    missed_major_failures: Trend
    major_failures_let_through: Trend = Field(description="Those of the missed ones that no rule sent to people.")
    sent_to_people: Trend
    overturned_on_audit: Trend
    overturned_on_escalation: Trend

    @property
    def automation_has_not_improved(self) -> bool:
        return self.sent_to_people.direction < 0 < self.overturned_on_audit.direction


class _Group(NamedTuple):
    day: date
    stratum: str
    audit_probability: float
    drawn: bool
    sent: bool
    both_orders: bool
    reversed: bool
    hard: bool
    major: bool
    outage: bool
    judge_verdict: str | None
    people: str | None
    cases: int

    @property
    def weight(self) -> float:
        return 1 / self.audit_probability if self.stratum == SAMPLED else 1.0

    @property
    def is_asked(self) -> bool:
        return self.drawn or self.stratum != SAMPLED

    @property
    def kind(self) -> Hashable:
        """A case that waits for its label is taken to be like the answered ones of its kind."""
        return self.stratum, self.is_asked and self.weight, self.sent, self.hard


# A measure gives a group's (event, weight), or None when the group is outside its denominator.
_Measure = Callable[[_Group], tuple[bool, float] | None]


def _missed_major(group: _Group) -> tuple[bool, float] | None:
    if not group.major or group.outage or group.people in (None, "pass", "tie"):
        return None
    return group.judge_verdict not in (None, "tie", group.people), group.weight


def _let_through(group: _Group) -> tuple[bool, float] | None:
    missed = _missed_major(group)
    return missed and (missed[0] and not group.sent, missed[1])


def _overturned_on_audit(group: _Group) -> tuple[bool, float] | None:
    if group.sent or not (group.drawn and group.people):
        return None
    return group.judge_verdict != group.people, 1 / group.audit_probability


_MEASURES: dict[str, _Measure] = {
    "order_stability": lambda g: (not g.reversed, 1.0) if g.both_orders else None,
    "hard_case_accuracy": lambda g: (
        (g.judge_verdict == g.people, g.weight) if g.hard and g.people and not g.outage else None
    ),
    "missed_major_failures": _missed_major,
    "major_failures_let_through": _let_through,
    "sent_to_people": lambda g: (g.sent, 1.0),
    "overturned_on_audit": _overturned_on_audit,
    "overturned_on_escalation": lambda g: (
        (g.judge_verdict != g.people, 1.0) if g.sent and g.judge_verdict and g.people else None
    ),
}


def trends(workspace: Workspace) -> Trends:
    groups = _load(workspace)
    days = [group.day for group in groups] or [timezone.localdate()]
    last, span = max(days), (max(days) - min(days)).days + 1
    period, step = min(PERIOD_DAYS, (span + 1) // 2), 1 if span <= PERIOD_DAYS else 7

    def between(newest: int, length: int) -> list[_Group]:
        return [group for group in groups if newest <= (last - group.day).days < newest + length]

    recent, before = between(0, period), between(period, period)
    buckets = {age: between(age, step) for age in reversed(range(0, span, step))}

    def trend(measure: _Measure) -> Trend:
        share = partial(_share, measure, workspace.verdicts)
        points = [
            TrendPoint(first_day=last - timedelta(age + step - 1), last_day=last - timedelta(age), share=share(own))
            for age, own in buckets.items()
        ]
        return Trend(recent=share(recent), before=share(before), points=points)

    measured = {name: trend(measure) for name, measure in _MEASURES.items()}
    return Trends(recent_from=last - timedelta(period - 1), recent_to=last, **measured)


def _share(measure: _Measure, verdicts: Sequence[str], groups: Sequence[_Group]) -> WeightedShare:
    asked: Counter[Hashable] = Counter()
    labelled: Counter[Hashable] = Counter()
    for group in groups:
        asked[group.kind] += group.cases * group.is_asked
        labelled[group.kind] += group.cases * bool(group.people)
    answered, waiting = [], []
    for group in groups:
        if found := measure(group):
            needs_label = measure(group._replace(people=None)) is None
            backlog = asked[group.kind] / labelled[group.kind] if needs_label else 1
            answered.append(Answered(*found, found[1] * backlog, group.cases))
        elif group.is_asked and not group.people:
            # Any failure may turn out to be a major one.
            possible = [own for said in verdicts if (own := measure(group._replace(people=said, major=True)))]
            waiting += [Waiting(event, weight, group.cases) for event, weight in set(possible)]
    return share_with_backlog(answered, waiting, heaviest=_heaviest_possible(groups, measure))


def _heaviest_possible(groups: Sequence[_Group], measure: _Measure) -> float:
    """The most that a case would weigh had people found it a major failure. None stands for more than all cases."""
    cases = sum(group.cases for group in groups)
    supposed = (
        group._replace(drawn=True, major=True, people="fail", audit_probability=max(group.audit_probability, 1 / cases))
        for group in groups
    )
    return max((found[1] for group in supposed if (found := measure(group))), default=0.0)


def cases_behind(workspace: Workspace, name: str, since: date, until: date) -> tuple[QuerySet[Any], QuerySet[Any]]:
    """The ids of the cases that a measure is taken over on these days, and of those among them that it counts."""
    rows, columns = _described(workspace).filter(day__range=(since, until)), _Group._fields[1:-1]
    whole = part = Q(pk=None)
    for values in rows.values_list(*columns).distinct():
        if found := _MEASURES[name](_Group._make((since, *values, 1))):
            group = Q(*zip(columns, values, strict=True))
            whole, part = whole | group, part | group if found[0] else part
    return rows.filter(whole).values("case"), rows.filter(part).values("case")


def _load(workspace: Workspace) -> Sequence[_Group]:
    """The last `HISTORY_DAYS` with cases."""
    rows = _described(workspace).values_list(*_Group._fields[:-1]).annotate(Count("pk"))
    # In one order, so that the same cases always give the same sums.
    groups = sorted(map(_Group._make, rows), key=str)
    last = max((group.day for group in groups), default=date.min)
    return [group for group in groups if (last - group.day).days < HISTORY_DAYS]


def _described(workspace: Workspace) -> QuerySet[Any]:
    """Routings with the columns of a group. The day is the case's own, which spreads imported history over time."""
    major = Q(case__impact="high")
    for resolution in ("decision__resolution", "audit_review__resolution"):
        major |= Q(**{f"{resolution}__failed_critical__len__gt": 0})
    failed = Judgment.objects.filter(case=OuterRef("case"), judge=OuterRef("judge"), run=None, failure__in=UNHEARD)
    return with_labels(workspace).annotate(
        day=TruncDate(Least("case__created_at", "routed_at")),
        drawn=flag(DRAWN),
        sent=flag(~Q(reasons=[])),
        reversed=flag(Q(reasons__contains=[Reason.REVERSAL_DISAGREEMENT.value])),
        hard=flag(~Q(case__hard_types=[])),
        major=flag(major),
        outage=flag(Q(Exists(failed), judge_verdict=None)),
    )


# What share of all answers people would have passed (for pairs: preferred), beside the judge's raw figure.


class CorrectedRate(BaseModel):
    generator: str | None = Field(description="Null for all cases; in pairs that is how often answer A wins.")
    judge: Rate = Field(description="Over the cases on which the judge had a stable verdict.")
    true: PassRate


class PassRates(BaseModel):
    overall: CorrectedRate
    generators: list[CorrectedRate]


# A group of cases, the verdict that is a success for the generator at hand, and how many they are.
Counted = tuple[LabelGroup, str, int]


def pass_rates(workspace: Workspace) -> PassRates:
    rows = label_groups(with_labels(workspace), "case__model_a", "case__model_b").annotate(Count("pk"))
    success = "a" if workspace.is_pairwise else "pass"
    overall: list[Counted] = []
    by_generator: dict[str, list[Counted]] = defaultdict(list)
    for model_a, model_b, *columns, cases in sorted(rows, key=str):
        group = LabelGroup(*columns)
        overall.append((group, success, cases))
        if model_a != model_b:
            by_generator[model_a].append((group, success, cases))
            by_generator[model_b].append((group, "b", cases))
    by_generator.pop("", None)
    rates = [corrected(generator, own) for generator, own in by_generator.items()]
    largest = sorted(rates, key=lambda each: (-each.true.cases, each.generator))[:MOST_GENERATORS]
    return PassRates(overall=corrected(None, overall), generators=largest)


def corrected(generator: str | None, groups: Sequence[Counted]) -> CorrectedRate:
    judged = sum(cases for group, _, cases in groups if group.judge)
    judge_passed = sum(cases for group, success, cases in groups if group.judge == success)
    estimate = Estimate(group.alike(success, cases) for group, success, cases in groups)
    return CorrectedRate(generator=generator, judge=rate(judge_passed, judged), true=estimate.of_these_cases())
