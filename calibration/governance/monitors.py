"""The canary and overturn monitors, replayed from their rows since the judge was last given authority."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from calibration.governance.fixed_sets import fixed_set_of, runs_of
from calibration.governance.models import Cutover, FixedRun, VendorTerms
from calibration.stats import drift
from calibration.stats.rates import Rate, rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from review.authority.state import Authority
from review.authority.stops import breach
from review.calls.models import Call
from review.judges.authority_models import Grant, Suspension
from review.judges.models import Judge, JudgeState
from review.routing.models import Routing

WARN_AT_DAYS = (7, 30, 90)


@dataclass(frozen=True)
class MonitorDay:
    day: date
    rate: Rate
    level: float


@dataclass(frozen=True)
class Watch:
    p0: float | None = None
    days: tuple[MonitorDay, ...] = ()
    alarmed: bool = False

    @property
    def level(self) -> float:
        return self.days[-1].level if self.days else 0.0

    @property
    def last(self) -> Rate:
        return self.days[-1].rate if self.days else rate(0, 0)

    @property
    def total(self) -> Rate:
        return rate(sum(day.rate.count for day in self.days), sum(day.rate.n for day in self.days))

    @property
    def is_noisy(self) -> bool:
        return self.p0 is not None and self.p0 >= drift.NOISY_FLIP_RATE


def unchecked_fingerprint(judge: Judge) -> bool:
    """Whether the vendor's build has changed to one that has not judged the fixed set since the day before.

    Some vendors answer from several builds at once, and each flip between those must not cost a run.
    """
    state = judge.state
    if state.fingerprint_changed_at is None:
        return False
    runs = FixedRun.objects.filter(judge=judge, created_at__gt=state.fingerprint_changed_at - timedelta(days=1))
    return not Call.objects.filter(batch__run__in=runs.values("run"), fingerprint=state.fingerprint).exists()


def watched_since(grant: Grant) -> datetime:
    """A renewal continues the watch; a cutover, a restart or another error limit begins a new one."""
    since, terms = grant.issued_at, (grant.judge_id, grant.kind, grant.error_limit, "replaced")
    for earlier in Grant.objects.filter(workspace=grant.workspace_id, pk__lt=grant.pk).order_by("-id"):
        if (earlier.judge_id, earlier.kind, earlier.error_limit, earlier.revoked_for) != terms:
            break
        since = earlier.issued_at
    return since


def watched_judges(grant: Grant) -> list[Judge]:
    """Each of a team's judges has a canary and regression audits of its own."""
    return list(grant.judge.members.values()) or [grant.judge]


def canary_watch(grant: Grant, judge: Judge | None = None) -> Watch:
    """Of the grant's judge, or of one of its team."""
    judge, since = judge or grant.judge, watched_since(grant)
    if judge.criterion and (suspension := Authority(grant.workspace).last_suspension(judge.criterion)):
        since = max(since, suspension.lifted_at or since)
    fixed_set = fixed_set_of(grant.workspace)
    if fixed_set is None:
        return Watch()
    runs = runs_of(judge, fixed_set)
    repeat = runs.filter(part=FixedRun.Part.REPEAT).first()
    if repeat is None:
        return Watch()
    canaries = runs.filter(part=FixedRun.Part.CANARY, created_at__gte=since)
    counts = ((timezone.localdate(run.finished_at), len(run.flipped), run.n) for run in canaries)
    return _watch(counts, drift.canary_p0(len(repeat.flipped), repeat.n), drift.canary_factors)


def overturn_watch(grant: Grant) -> Watch:
    """Over blind audits of cases that the judge could decide alone, in whole days, at one sampling probability."""
    audited = Routing.objects.filter(
        workspace=grant.workspace_id,
        judge=grant.judge_id,
        reasons=[],
        routed_at__gte=watched_since(grant),
        audit_review__resolution__verdict__isnull=False,
        audit_review__closed_at__date__lt=timezone.localdate(),
    )
    fields = ("audit_review__closed_at", "judge_verdict", "audit_review__resolution__verdict")
    rows = list(audited.values_list("audit_probability", "draw", *fields))
    lowest = min((row[0] for row in rows), default=0)
    counts = (
        (timezone.localdate(closed), int(said != truth), 1) for _, draw, closed, said, truth in rows if draw < lowest
    )
    return _watch(counts, grant.error_limit, drift.overturn_factors)


def _watch(counts: Iterable[tuple[date, int, int]], p0: float, factors: drift.Factors) -> Watch:
    totals: dict[date, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for day, events, n in counts:
        totals[day] = (totals[day][0] + events, totals[day][1] + n)
    days = sorted(totals)
    history = drift.watch([totals[day] for day in days], p0, factors)
    shown = tuple(MonitorDay(day, rate(*totals[day]), after.level) for day, after in zip(days, history, strict=True))
    return Watch(p0, shown, bool(history and history[-1].alarmed))


@dataclass(frozen=True)
class Monitors:
    """Both monitors of one judge, for pages and the API."""

    judge: Judge | None = None
    canary: Watch = Watch()
    overturns: Watch = Watch()
    unchecked_fingerprint: bool = False


def monitors_of(authority: Authority, member: Judge | None = None) -> tuple[Monitors, Monitors | None]:
    """The live judge's, which go on showing what led to a suspension, and those of the fallback that took over.

    Of a team they show this member's canary, or else the most worrying one.
    """

    def of(grant: Grant) -> Monitors:
        judges = watched_judges(grant)
        canaries = {each: canary_watch(grant, each) for each in ([member] if member in judges else judges) if each}
        unchecked = {each: not grant.revoked_at and unchecked_fingerprint(each) for each in canaries}
        judge = max(canaries, key=lambda each: (canaries[each].alarmed, unchecked[each], canaries[each].level))
        return Monitors(judge, canaries[judge], overturn_watch(grant), unchecked[judge])

    own, newest = authority.last_own_grant, authority.newest_grant
    return of(own) if own else Monitors(), of(newest) if newest and newest != own else None


def check_canary(workspace: Workspace) -> None:
    if (grant := Authority(workspace).unrevoked_grant) is None:
        return
    for judge in watched_judges(grant):
        if (watch := canary_watch(grant, judge)).alarmed:
            breach(
                judge,
                Suspension.Cause.DRIFT,
                f"{judge} changed its verdict on {watch.last.count} of {watch.last.n} cases that it had judged before; "
                f"chance explains at most {watch.p0:.1%}.",
            )


def check_overturns(workspace: Workspace) -> None:
    grant = Authority(workspace).unrevoked_grant
    if grant and (watch := overturn_watch(grant)).alarmed:
        breach(
            grant.judge,
            Suspension.Cause.DRIFT,
            f"Blind audits overturn {grant.judge} more often than its limit of {watch.p0:.1%} allows "
            f"({watch.total.count} of {watch.total.n} since it was given authority).",
        )


# The moments that charts over time mark.


class Milestone(NamedTuple):
    at: datetime
    kind: str
    label: str


def marks(workspace: Workspace) -> list[Milestone]:
    """Cutovers, suspensions and restarts, oldest first."""
    found = [
        Milestone(at, "cutover", "Rollback" if kind == Cutover.Kind.ROLLBACK else "New judge")
        for at, kind in Cutover.objects.filter(workspace=workspace).values_list("created_at", "kind")
    ]
    for began, lifted in Suspension.objects.filter(workspace=workspace).values_list("created_at", "lifted_at"):
        found.append(Milestone(began, "suspension", "Suspended"))
        if lifted:
            found.append(Milestone(lifted, "restart", "Restart"))
    return sorted(found)


# What a judge's vendor has promised and announced.


class VendorWarning(NamedTuple):
    judge: Judge
    key: str
    text: str


def terms_of(judge: Judge) -> VendorTerms | None:
    return VendorTerms.objects.filter(judge=judge).order_by("id").last()


@transaction.atomic
def record_terms(
    *, actor: Actor, judge: Judge, notice_days: int | None, terms: str, update_on: date | None, retires_on: date | None
) -> VendorTerms:
    require(actor, Ability.MANAGE, judge.workspace)
    numbers: dict[str, Any] = {"notice_days": notice_days, "update_on": update_on, "retires_on": retires_on}
    row = VendorTerms.objects.create(
        workspace=judge.workspace, created_by=actor.user, judge=judge, terms=terms, **numbers
    )
    record(actor, "vendor_terms.recorded", judge.workspace, row, judge=judge.pk, **numbers)
    return row


def vendor_warnings(workspace: Workspace) -> list[VendorWarning]:
    """Each key changes as its date comes within 90, 30 and 7 days, so that people are told three times."""
    in_use = VendorTerms.objects.filter(workspace=workspace).exclude(judge__state__mode=JudgeState.Mode.RETIRED)
    warnings, today = [], timezone.localdate()
    for terms in in_use.select_related("judge").order_by("judge_id", "-id").distinct("judge_id"):
        for what, day in (("updates", terms.update_on), ("retires", terms.retires_on)):
            if day is None or (left := (day - today).days) > WARN_AT_DAYS[-1] or (left < 0 and what == "updates"):
                continue
            stage = next(days for days in WARN_AT_DAYS if left <= days)
            text = (
                f"The vendor {what if left >= 0 else 'retired'} the model of {terms.judge} on {day.day} {day:%B %Y}. "
                "Calibrate a successor and cut over to it."
            )
            warnings.append(VendorWarning(terms.judge, f"{terms.judge_id}:{what}:{day}:{stage}", text))
    return warnings
