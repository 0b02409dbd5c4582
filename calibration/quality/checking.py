"""Check a suspected fall with a few labels: a random sample of its slice before it began, and one since."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from math import ceil
from typing import Any, NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Greatest
from django.utils import timezone

from calibration.quality.models import Fall
from calibration.quality.scope import judges_marks, judges_word, routed, said_of
from calibration.stats.falls import SAMPLE_SIZES, finding, same_mix
from calibration.stats.pass_rate import Alike
from calibration.stats.releases import Difference, Release
from calibration.trust.labels import IMPORTED, LabelGroup, flag
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.inbox.actions import notify
from review.cases.models import readable
from review.cases.queries import lock_cases
from review.criteria.queries import current_criteria
from review.labels.deadlines import IMPACT_PRIORITY
from review.labels.models import Seat
from review.labels.reviews import unfinished_reviews
from review.routing.widening import widen_sample

FELL = "quality_fell"
MOST_CASES, MOST_EXAMPLES = 10_000, 5
# Behind cases of high impact, and ahead of any other backlog.
PRIORITY = IMPACT_PRIORITY["high"] - 1
# A few cases that nobody can rate hold up the next look no longer than this.
PATIENCE = timedelta(days=2)


class _Case(NamedTuple):
    id: int
    draw: float
    is_open: bool
    group: LabelGroup

    def alike(self, probability: float) -> Alike:
        """Any lower probability than a case's own is a random sample too. So a backlog of audits holds nothing up."""
        narrowed = self.group._replace(probability=probability, drawn=self.draw < probability)
        return (narrowed if 0 < probability <= self.group.probability else self.group).alike(question=self.id)


def check(fall: Fall) -> None:
    """Look at the labels, and ask for more once they are all in and settle nothing. The caller has locked the fall."""
    while True:
        sides = _sides(fall)
        state = _look(fall, sides)
        is_rated = not fall.waiting or (fall.waiting * 4 < fall.labels and timezone.now() - fall.asked_at > PATIENCE)
        # A sample that told nothing, such as labels without the criterion's score, would tell no more if larger.
        may_grow = fall.look + 1 < len(SAMPLE_SIZES) and (fall.labels or not fall.look)
        if state != Fall.State.SUSPECTED or not (is_rated and may_grow):
            break
        _ask_for_more(fall)
    if state == Fall.State.CLEARED:
        end(fall, Fall.State.CLEARED, "People see no such fall, so the judge may have become stricter.")
    elif state == Fall.State.CONFIRMED:
        _confirm(fall, *sides)
    else:
        fall.save()
        _tell(fall, "quality_suspected", f"{fall.headline} {fall.detail}")


def end(fall: Fall, state: str, why: str) -> None:
    if fall.look or fall.confirmed_at:  # Otherwise nobody has heard of it.
        _tell(fall, "quality_settled", f"{fall.headline.replace('has fallen', 'had fallen')} {why}")
    fall.state, fall.ended_at = state, timezone.now()
    fall.save()
    record(SYSTEM, "fall.ended", fall.workspace, fall, state=state)


def _tell(fall: Fall, kind: str, text: str) -> None:
    notify(fall.workspace, to=Ability.MANAGE, kind=kind, key=fall.pk, text=text, path=fall.path)


def _periods(fall: Fall) -> tuple[QuerySet[Any], QuerySet[Any]]:
    domain, release, _ = fall.where
    own = routed(fall.workspace).filter(Q() if domain is None else Q(case__domain=domain), case__lte=fall.last_case)
    before = Q(day__lt=fall.since) if release is None else Q(case__release__in=fall.earlier_releases)
    after = own.filter(Q() if release is None else Q(case__release=release), day__gte=fall.since)
    return own.filter(before, day__gte=fall.baseline_from), after


def _sides(fall: Fall) -> list[list[_Case]]:
    """The cases before and since, with the same mix of domains."""
    newest = [dict(each.order_by("-case").values_list("case", "case__domain")[:MOST_CASES]) for each in _periods(fall)]
    criteria = [each for each in current_criteria(fall.workspace).table.criteria if each.key == fall.where.criterion]
    is_open = Exists(fall.workspace.reviews.backlog().filter(case=OuterRef("case")))
    routings = routed(fall.workspace).annotate(is_open=is_open)
    return [
        [
            _Case(*each.columns, each.group)  # type: ignore[call-arg]
            for each in said_of(routings.filter(any_of("case_id", ids)), ["case", "draw", "is_open"], criteria)
        ]
        for ids in same_mix(newest[0], newest[1], seed=fall.pk)
    ]


def _look(fall: Fall, sides: Sequence[Sequence[_Case]]) -> str:
    if not all(sides):
        fall.waiting = 0
        return Fall.State.SUSPECTED
    samples = list(zip(sides, fall.probabilities or (0, 0), strict=True))
    before, after = (Release([case.alike(probability) for case in cases]) for cases, probability in samples)
    change = Difference(before, after, margin=0)
    fall.waiting = sum(len(_unrated(cases, probability)) for cases, probability in samples)
    fall.labels = before.labels + after.labels
    if before.labels and after.labels:
        fall.people_before, fall.people_after, fall.interval = before.rate, after.rate, list(change.interval)
    return finding(change, fall.error, fall.judge_before - fall.judge_after)


def _unrated(cases: Sequence[_Case], probability: float) -> list[int]:
    return [case.id for case in cases if case.draw < probability and case.is_open and case.group.people is None]


def _ask_for_more(fall: Fall) -> None:
    workspace = fall.workspace
    fall.look, fall.asked_at, fall.probabilities = fall.look + 1, timezone.now(), []
    fall.last_case = routed(workspace).aggregate(last=Max("case"))["last"]
    sides = [[case for case in cases if case.group.stratum != IMPORTED] for cases in _sides(fall)]
    lock_cases([case.id for cases in sides for case in cases])
    for cases in sides:
        wanted = min(ceil(1000 * SAMPLE_SIZES[fall.look] / max(len(cases), 1)) / 1000, 1)
        rated_up_to = min((min(c.draw, c.group.probability) for c in cases if c.group.people is None), default=1)
        fall.probabilities.append(max(wanted, rated_up_to))
        among = Q(any_of("case_id", [case.id for case in cases]))
        widen_sample(actor=SYSTEM, workspace=workspace, probability=wanted, among=among)
        reviews = unfinished_reviews([case.id for case in cases if case.draw < wanted])
        for queued in (Seat.objects.filter(review__in=reviews), reviews):
            queued.update(priority=Greatest("priority", PRIORITY), draw=0)
    record(SYSTEM, "fall.sampled", workspace, fall, look=fall.look, probabilities=fall.probabilities)


def _confirm(fall: Fall, before: Sequence[_Case], after: Sequence[_Case]) -> None:
    fall.state, fall.confirmed_at, fall.waiting = Fall.State.CONFIRMED, timezone.now(), 0
    fall.criterion = fall.where.criterion or _worst_criterion(fall, before, after)
    failed = any_of("case_id", [case.id for case in after if case.group.people == "fail"])
    settled = fall.workspace.reviews.settled().filter(failed, readable(timezone.now(), "case__"), case__sealed=False)
    on_it = Q(resolution__criteria__contains=[fall.criterion]) | Q(
        resolution__failed_critical__contains=[fall.criterion]
    )
    fall.examples = list(settled.order_by(flag(on_it).desc(), "-case").values_list("case", flat=True)[:MOST_EXAMPLES])
    fall.save()
    record(SYSTEM, "fall.confirmed", fall.workspace, fall, labels=fall.labels)
    _tell(fall, FELL, f"{fall.headline} {fall.detail}")


def _worst_criterion(fall: Fall, *sides: Sequence[_Case]) -> str:
    """The one whose share of failures rose most by people's labels or, if they name none, by the judge's verdicts."""
    criteria = current_criteria(fall.workspace).table.criteria
    by_people: Counter[str] = Counter()
    by_judge: Counter[str] = Counter()
    for sign, cases in zip((-1, 1), sides, strict=True):
        routings = routed(fall.workspace).filter(any_of("case_id", [case.id for case in cases]))
        labelled = [case.id for case in cases if case.group.people]
        failed = fall.workspace.reviews.standing().filter(any_of("case_id", labelled), resolution__verdict="fail")
        for critical, named in failed.values_list("resolution__failed_critical", "resolution__criteria"):
            for keys in (critical, named):  # One that also decided the verdict counts twice.
                by_people.update(dict.fromkeys(keys, sign / len(labelled)))
        said = routings.annotate(marks=judges_marks(criteria), named=Subquery(judges_word().values("criteria")[:1]))
        for marks, named, verdict, count in said.values_list("marks", "named", "judge_verdict").annotate(Count("pk")):
            low = [each.key for each, mark in zip(criteria, marks, strict=True) if mark == "f"]
            by_judge.update(
                dict.fromkeys(low or (named if verdict == "fail" else None) or (), sign * count / len(cases))
            )
    return next((key for key, _ in (+by_people or +by_judge).most_common(1)), "")


def over(fall: Fall, day: int) -> None:
    fall.level_from = date.fromordinal(day)
    end(fall, Fall.State.OVER, f"Since {fall.level_from:%-d %b} the judge no longer sees that.")
