"""Search the judge's verdicts for falls, and follow each one until it ends."""

import time
from datetime import date, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Max, Min, Sum
from django.utils import timezone

from calibration.quality import checking
from calibration.quality.erasing import forget_erased_names
from calibration.quality.models import Fall, Watch
from calibration.quality.rates import QualityRate, rate_of
from calibration.quality.scope import MARKS, day_of, judges_marks, routed, said_of
from calibration.stats.falls import BASELINE_DAYS, SEARCHED_DAYS, JudgedDays, Verdicts, allowed_error
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit import activity
from judgegov.base.audit.actions import record
from review.criteria.queries import current_criteria

RECENT, YEAR = timedelta(days=28), timedelta(days=365)


class AppQuality(NamedTuple):
    recent: QualityRate | None  # Of the last four weeks with traffic. None before any, and for pairs.
    falls: list[Fall]


def app_quality(workspace: Workspace) -> AppQuality:
    """For the home page: as of the last search, so it costs two small queries at any size."""
    recent = Watch.objects.filter(workspace=workspace).values_list("recent", flat=True).first()
    return AppQuality(QualityRate.model_validate(recent) if recent else None, list(workspace.falls.open()))


def watch(workspace: Workspace) -> None:
    """Bring the falls up to date, if anything has happened. Call it holding no lock."""
    started, last_event = time.monotonic(), activity.last_event(workspace.pk)
    if workspace.is_pairwise:
        return
    known, _ = Watch.objects.get_or_create(workspace=workspace)
    if known.last_event == last_event and not workspace.falls.open().filter(state=Fall.State.SUSPECTED).exists():
        return
    forget_erased_names(workspace)
    recent, newest = None, routed(workspace).aggregate(last_day=Max(day_of("case__")), last_case=Max("case"))
    if newest["last_day"]:
        days = _judged_days(workspace, newest["last_day"])
        if days:
            _suspect(workspace, days, newest["last_case"])
        for pk in workspace.falls.open().values_list("pk", flat=True):
            _follow(pk, days)
        last_weeks = routed(workspace).filter(day__gt=newest["last_day"] - RECENT)
        recent = rate_of(said_of(last_weeks, [])).model_dump(mode="json")
    took = time.monotonic() - started
    Watch.objects.filter(pk=known.pk).update(
        last_event=last_event, searched_at=timezone.now(), seconds=took, recent=recent
    )


def _judged_days(workspace: Workspace, last_day: date) -> JudgedDays | None:
    baselines = workspace.falls.open().values_list("baseline_from", flat=True)
    first_day = min([last_day - timedelta(days=SEARCHED_DAYS + BASELINE_DAYS), *baselines])
    criteria = current_criteria(workspace).table.criteria
    judged = routed(workspace).filter(day__gte=first_day, judge_verdict__isnull=False)
    counted = (
        judged.annotate(marks=judges_marks(criteria))
        .values_list("day", "case__domain", "case__release", "judge", "judge_verdict", "marks")
        .annotate(weight=Sum("case__weight"), squares=Sum(F("case__weight") * F("case__weight")), first=Min("case"))
        .order_by("day", "first")
    )
    rows = []
    for day, domain, release, judge, verdict, marks, weight, squares, _ in counted:
        on_criteria = {each.key: MARKS[mark] for each, mark in zip(criteria, marks, strict=True) if mark in MARKS}
        for key, said in {"": verdict, **on_criteria}.items():
            rows.append(
                Verdicts(day.toordinal(), domain, release, judge, key, weight * (said == "pass"), weight, squares)
            )
    return JudgedDays(rows, list(dict.fromkeys(row.release for row in rows))) if rows else None


@transaction.atomic
def _suspect(workspace: Workspace, days: JudgedDays, last_case: int) -> None:
    Watch.objects.select_for_update().get(workspace=workspace)
    for found in days.suspicions([fall.noticed for fall in workspace.falls.all()]):
        this_year = workspace.falls.filter(suspected_at__gt=timezone.now() - YEAR).count()
        fall = workspace.falls.create(
            slice={name: value for name, value in found.where._asdict().items() if value is not None},
            baseline_from=date.fromordinal(found.baseline_from),
            since=date.fromordinal(found.since),
            earlier_releases=list(found.earlier_releases),
            level_from=date.fromordinal(days.last_day + 1),
            judge_before=found.before,
            judge_after=found.after,
            error=allowed_error(this_year + 1),
            last_case=last_case,
        )
        record(SYSTEM, "fall.suspected", workspace, fall)


@transaction.atomic
def _follow(fall_id: int, days: JudgedDays | None) -> None:
    # Nothing that holds a case waits for a fall, so this lock may come before the cases'.
    fall = Fall.objects.select_for_update().get(pk=fall_id)
    if fall.ended_at:
        return
    if days and (day := days.over_since(fall.suspicion)):
        checking.over(fall, day)
    elif fall.state == Fall.State.SUSPECTED:
        checking.check(fall)


@transaction.atomic
def dismiss(*, actor: Actor, fall: Fall) -> None:
    """Accept the present level. A further fall is measured against it."""
    require(actor, Ability.MANAGE, fall.workspace)
    if Fall.objects.filter(pk=fall.pk, ended_at=None).update(state=Fall.State.DISMISSED, ended_at=timezone.now()):
        record(actor, "fall.dismissed", fall.workspace, fall)
    fall.refresh_from_db()
