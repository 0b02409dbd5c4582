"""Compare two releases, and queue the labels that would settle it."""

from collections import Counter
from typing import Literal, NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.template.defaultfilters import pluralize
from pydantic import BaseModel, Field

from calibration.quality.scope import COLUMNS, AnswerFilter, Name, said_of, unknown
from calibration.stats.pass_rate import Alike
from calibration.stats.rates import Rate, rate
from calibration.stats.releases import Difference, Finding, Outlook, Release
from calibration.trust.labels import LabelGroup, with_labels
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound, Refused
from judgegov.base.ui.templatetags.ui import percent
from review.cases.models import Case
from review.cases.queries import part_digests
from review.routing.queries import traffic
from review.routing.widening import ask_for_wider_sample

MOST_CASES = 50_000
COMPARED_BY = ("release", "model")


class ReleasePair(AnswerFilter):
    a: Name = Field(description="The release, or the model, to compare with.")
    b: Name = Field(description="The new one.")
    by: Literal["release", "model"] = Field("release", description="Pairs are always compared by model.")
    margin: float = Field(0.03, ge=0, le=0.5, description="B is not worse if it is less than this below A.")


class ReleaseSide(BaseModel):
    name: str
    cases: int = Field(description=f"Its newest {MOST_CASES:,} at most.")
    labels: int = Field(
        description="Those that count: of the random sample, or of strata that are nearly all labelled."
    )
    backlog: float = Field(description="The share of its cases that no label speaks for yet.")
    judge: Rate = Field(description="The judge's raw pass rate.")


class ReleaseComparison(BaseModel):
    a: float | None = Field(description="A's pass rate as people would give it. Null without labels.")
    b: float | None
    difference: float | None = Field(description="B minus A.")
    intervals: dict[str, tuple[float, float]]
    decision: Finding = Field(description="Of B.")
    outlook: Outlook = Field(
        "in_reach",
        description="`in_reach`: `more_labels` would settle it. `rate_the_queue` and `larger_sample`: that many are"
        " the next step, and too little is known to say more. `more_cases`: labelling these cases won't settle it.",
    )
    more_labels: int = Field(description="About how many to give next. 0 once it is settled.")
    more_cases: int = Field(description="Of those, how many need cases that have yet to come in.")
    probability: float = Field(description="The random share of both that those labels make up.")
    unqueued: int = Field(description="Of those, how many are not in the queue yet.")
    paired: int = Field(description="Inputs that both answered, with the same sources.")
    margin: float
    sides: tuple[ReleaseSide, ReleaseSide]
    head_to_head: bool = Field(False, description="For pairs: `a` and `b` are the shares of their games that each won.")

    @property
    def passed(self) -> bool:
        return self.decision in ("better", "not_worse")

    @property
    def conclusion(self) -> str:
        a, b = (side.name for side in self.sides)
        headline = {
            "better": f"{b} is better than {a}.",
            "worse": f"{b} is worse than {a}.",
            "not_worse": f"{b} is not worse than {a}, within {self.margin * 100:g} points.",
            "insufficient_evidence": f"It is too early to say whether {b} is as good as {a}.",
        }[self.decision]
        if self.difference is None:
            return f"{headline} People have yet to label a random sample of both."
        low, high = (f"{end * 100:+.1f}" for end in self.intervals["difference"])
        rates = f"pass {percent(self.b)} of its answers"
        rates = f"prefer it in {percent(self.b)} of their games" if self.head_to_head else rates
        change = f"{self.difference * 100:+.1f} points ({low} to {high})"
        return f"{headline} People would {rates} against {percent(self.a)}: {change}."

    @property
    def next_step(self) -> str:
        labels = f"{self.more_labels:,} more label{pluralize(self.more_labels)}"
        worst = -100 * self.intervals["difference"][0]
        return {
            "settled": "",
            "rate_the_queue": f"The random sample is waiting for {labels}. Rate those first: they may settle it.",
            "larger_sample": f"Too little is known to say what would settle it. The next step is {labels}.",
            "in_reach": f"About {labels} would settle it, if the difference stays as it looks.",
            "more_cases": f"More labels won't settle this: the two are too close for so few cases. It takes about"
            f" {self.more_cases:,} more cases, and fewer if both answer the same inputs. So far the new one is shown"
            f" to be at most {worst:.1f} points worse.",
        }[self.outlook]


def names_by(workspace: Workspace, by: str, most: int = 50) -> list[tuple[str, int]]:
    """Releases or models with their numbers of cases, the most recently seen first."""
    columns = ["model_a", "model_b"] if workspace.is_pairwise else [COLUMNS[by]]
    cases: Counter[str] = Counter()
    for column in columns:
        named = traffic(workspace).exclude(**{column: ""}).values_list(column)
        cases.update({row[0]: row[1] for row in named.annotate(Count("id"), last=Max("id")).order_by("-last")[:most]})
    return list(cases.items())[:most]


def compare_releases(*, actor: Actor, workspace: Workspace, pair: ReleasePair) -> ReleaseComparison:
    require(actor, Ability.READ_DECISIONS, workspace)
    by = "model" if workspace.is_pairwise else pair.by
    if pair.a == pair.b:
        raise Refused(f"Name two different {by}s.", field="b")
    if getattr(pair, by) is not None:
        raise Refused(f"Two {by}s are compared, so the {by} can't be a filter too.", field=by)
    (a, rows_a), (b, rows_b) = (_load(workspace, pair, side) for side in "ab")
    difference, rows = Difference(a, b, pair.margin), rows_a if workspace.is_pairwise else [*rows_a, *rows_b]
    finding, known = difference.finding, bool(a.labels and b.labels)
    unlabelled = [row for row in rows if row.group.people is None]
    queued = sum(row.is_open and row.group.drawn for row in unlabelled)
    outlook, probability, more_cases = difference.needed(queued)
    undrawn = [row for row in unlabelled if row.group.probability <= row.draw < probability]
    more_labels = {"settled": 0, "more_cases": more_cases}.get(outlook, max(queued + len(undrawn), 1))
    return ReleaseComparison(
        a=a.rate if a.labels else None,
        b=b.rate if b.labels else None,
        difference=difference.value if known else None,
        intervals={"a": a.interval, "b": b.interval, "difference": difference.interval},
        decision=finding,
        outlook=outlook,
        more_labels=more_labels,
        more_cases=more_cases,
        probability=probability,
        unqueued=sum(not row.is_open for row in undrawn),
        paired=difference.paired,
        margin=pair.margin,
        sides=(_side(pair.a, a, rows_a), _side(pair.b, b, rows_b)),
        head_to_head=workspace.is_pairwise,
    )


def queue_labels(*, actor: Actor, workspace: Workspace, pair: ReleasePair) -> int:
    """Widen the random sample of both releases. Returns how many cases that draws."""
    require(actor, Ability.MANAGE, workspace)
    if not (probability := compare_releases(actor=actor, workspace=workspace, pair=pair).probability):
        return 0
    both = Q(case__in=_cases(workspace, pair, pair.a, pair.b).values("id"))
    return ask_for_wider_sample(actor=actor, workspace=workspace, probability=probability, among=both)


class _Routed(NamedTuple):
    draw: float
    is_open: bool
    group: LabelGroup
    success: str  # The verdict that speaks for this side.


def _cases(workspace: Workspace, pair: ReleasePair, *names: str) -> QuerySet[Case]:
    """Of pairs, both sides have the same cases: those in which the two models met."""
    if workspace.is_pairwise:
        return pair.cases(workspace).filter(Q(model_a=pair.a, model_b=pair.b) | Q(model_a=pair.b, model_b=pair.a))
    return pair.cases(workspace).filter(**{f"{COLUMNS[pair.by]}__in": names})


def _load(workspace: Workspace, pair: ReleasePair, side: str) -> tuple[Release, list[_Routed]]:
    name, criteria = getattr(pair, side), pair.criteria(workspace)
    weights = dict(_cases(workspace, pair, name).order_by("-id").values_list("id", "weight")[:MOST_CASES])
    if not (case_ids := list(weights)):
        raise _missing(workspace, pair, side)
    is_open = Exists(workspace.reviews.backlog().filter(case=OuterRef("case")))
    routings = with_labels(workspace).filter(any_of("case_id", case_ids)).annotate(is_open=is_open)
    rows = {}
    for each in said_of(routings, ["case_id", "draw", "is_open", "case__model_a"], criteria):
        case, draw, waits, first = each.columns
        success = ("a" if first == name else "b") if workspace.is_pairwise else "pass"
        rows[case] = _Routed(draw, waits, each.group, success)
    questions = {case: case for case in case_ids} | part_digests(case_ids, "input", "context")
    routed = [row.group.alike(row.success, question=questions[case]) for case, row in rows.items()]
    unrouted = [Alike("unrouted", False, None, weights[case], 1, questions[case]) for case in weights.keys() - rows]
    return Release(routed + unrouted), list(rows.values())


def _missing(workspace: Workspace, pair: ReleasePair, side: str) -> NotFound:
    by = "model" if workspace.is_pairwise else pair.by
    known = [name for name, _ in names_by(workspace, by, 1000)]
    for field in "ab":
        if getattr(pair, field) not in known:
            return unknown(by, getattr(pair, field), known, field)
    if workspace.is_pairwise:
        return NotFound("These two have not met in these cases. The ranking compares them through their opponents.")
    return NotFound(f"No case of “{getattr(pair, side)}” matches these filters.", field=side)


def _side(name: str, release: Release, rows: list[_Routed]) -> ReleaseSide:
    verdicts = [row.group.judge == row.success for row in rows if row.group.judge]
    judge = rate(sum(verdicts), len(verdicts))
    return ReleaseSide(name=name, cases=release.cases, labels=release.labels, backlog=release.backlog, judge=judge)
