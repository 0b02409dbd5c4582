"""How long case text is kept, and legal holds. A period counts from the case's `created_at`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import (
    Count,
    DateTimeField,
    Exists,
    ExpressionWrapper,
    F,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    Value,
)
from django.db.models.functions import Coalesce
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from judgegov.base.rows import copy_rows
from review.cases.models import Case, readable
from review.cases.policy import DataPolicy
from review.cases.queries import lock_cases
from review.privacy.learners import StoppedJudge, judges_stopped_by
from review.privacy.models import Hold
from review.privacy.noted import cases_among, entries_for, entry_for
from review.privacy.selection import Selection, select

SOON = timedelta(days=30)


# Legal holds.


def held(workspace: Workspace) -> Q:
    """A filter for cases under a hold that stands."""
    holds = Hold.objects.filter(workspace=workspace, released_at=None)
    return Q(Exists(holds.filter(covers_all=True))) | Q(Exists(holds.filter(cases=OuterRef("pk"))))


def lock_holds(workspace: Workspace) -> None:
    """Placing a hold and erasing take turns, so an erasure never misses a hold that was placed before it."""
    Workspace.objects.select_for_update(no_key=True).get(pk=workspace.pk)


@transaction.atomic
def place_hold(*, actor: Actor, workspace: Workspace, reference: str, selection: Selection) -> Hold:
    require(actor, Ability.ADMINISTER, workspace)
    if not reference.strip():
        raise Refused("Name the matter that the hold is for.", field="reference")
    lock_holds(workspace)
    cases = select(workspace, selection).filter(erased_at=None)
    ids = [] if selection.everything else list(cases.values_list("id", flat=True))
    if not (ids or selection.everything):
        raise Refused("No case that still has its text matches, so there is nothing to hold.")
    hold = Hold(workspace=workspace, reference=reference.strip(), covers_all=selection.everything, placed_by=actor.user)
    _store(actor, hold, ids)
    return hold


def _store(actor: Actor, hold: Hold, ids: Sequence[int]) -> None:
    hold.save()
    copy_rows(Hold.cases.through, [{"hold_id": hold.pk, "case_id": case_id} for case_id in ids])
    record(actor, "hold.placed", hold.workspace, hold, covers_all=hold.covers_all, case_ids=to_ranges(ids))
    _note(hold, covers_all=hold.covers_all, cases=entries_for(hold.cases.all()))


def _note(hold: Hold, **facts: Any) -> None:
    journal.append([journal.HoldEntry(workspace=hold.workspace.slug, placed_at=hold.placed_at, **facts)])


@transaction.atomic
def hold_again(entries: Collection[journal.Entry]) -> int:
    """In a restored backup, place the holds that were placed since and still stood. Returns how many."""
    noted = [entry for entry in entries if isinstance(entry, journal.HoldEntry)]
    done = {entry.placed_at for entry in noted if entry.released} | {hold.placed_at for hold in Hold.objects.all()}
    before = len(done)
    for entry in noted:
        workspace = Workspace.objects.filter(slug=entry.workspace).first()
        ids = list(cases_among(entry.cases).filter(erased_at=None).values_list("id", flat=True))
        if entry.placed_at not in done and workspace and (ids or entry.covers_all):
            facts = {"reference": "Placed again by a restore", "covers_all": entry.covers_all}
            _store(SYSTEM, Hold(workspace=workspace, placed_at=entry.placed_at, **facts), ids)
            done.add(entry.placed_at)
    return len(done) - before


@transaction.atomic
def release_hold(*, actor: Actor, hold: Hold) -> None:
    """Cases that expired meanwhile go with the next sweep."""
    require(actor, Ability.ADMINISTER, hold.workspace)
    if not Hold.objects.filter(pk=hold.pk, released_at=None).update(released_at=timezone.now()):
        raise Conflict("This hold was already released.")
    record(actor, "hold.released", hold.workspace, hold)
    _note(hold, released=True)


# How long case text is kept. A period counts from the case's `created_at`.


@dataclass(frozen=True)
class RetentionEffect:
    """What a period would do to the cases that it governs."""

    cases: int
    erased_now: int
    held: int  # Past the period, so unreadable, but kept under a legal hold.
    erased_soon: int
    pending: int  # Among those past the period, traffic that has no decision and now never will.
    gold: int
    judges: list[StoppedJudge]


def standing(workspace: Workspace) -> dict[str, int]:
    now = timezone.now()
    return Case.objects.filter(workspace=workspace).aggregate(
        kept=Count("id", filter=readable(now)),
        expiring=Count("id", filter=readable(now) & Q(retain_until__lte=now + SOON)),
        expired=Count("id", filter=Q(erased_at=None, retain_until__lte=now)),
        erased=Count("erased_at"),
    )


def governed(cases: QuerySet[Case], at: datetime | None = None) -> QuerySet[Case]:
    """Published cases and those with a date of their own follow no period. What has expired stays expired."""
    return cases.filter(readable(at or timezone.now()), retention_stated=False, published=None)


def ends_after(days: Any) -> ExpressionWrapper:
    return ExpressionWrapper(F("created_at") + days * Value(timedelta(days=1)), DateTimeField())


def recompute(workspace: Workspace, cases: QuerySet[Case], at: datetime | None = None) -> int:
    days = Coalesce("retention_days", Value(current(workspace, DataPolicy).retention_days), output_field=IntegerField())
    return governed(cases, at).update(retain_until=ends_after(days))


def preview(workspace: Workspace, cases: QuerySet[Case], days: Any) -> RetentionEffect:
    """`days` is an expression for each case's new period."""
    now = timezone.now()
    cases = governed(cases).alias(ends=ends_after(days))
    past = cases.filter(ends__lte=now)
    counts = past.aggregate(
        all=Count("id"),
        held=Count("id", filter=held(workspace)),
        pending=Count("id", filter=Q(origin=Case.Origin.TRAFFIC, routing__decision=None)),
    )
    return RetentionEffect(
        cases=cases.count(),
        erased_now=counts["all"] - counts["held"],
        held=counts["held"],
        erased_soon=cases.filter(ends__gt=now, ends__lte=now + SOON).count(),
        pending=counts["pending"],
        gold=past.exclude(gold_entries=None).count(),
        judges=judges_stopped_by(workspace, past.exclude(held(workspace))),
    )


def preview_period(workspace: Workspace, days: int | None) -> RetentionEffect:
    cases = Case.objects.filter(workspace=workspace, retention_days=None)
    return preview(workspace, cases, Value(days, IntegerField()))


@transaction.atomic
def revise_data_policy(*, actor: Actor, workspace: Workspace, policy: DataPolicy) -> int:
    """Default rights apply to cases yet to come. A new period applies to those already here as well."""
    before = current(workspace, DataPolicy)
    version = revise(actor=actor, workspace=workspace, policy=policy)
    if policy.retention_days != before.retention_days:
        apply_period(actor, workspace, policy.retention_days, timezone.now())
    return version


def apply_period(actor: Actor, workspace: Workspace, days: int | None, at: datetime) -> None:
    """To the cases that had not expired at that time. The policy holds the period already."""
    count = recompute(workspace, Case.objects.filter(workspace=workspace, retention_days=None), at)
    record(actor, "retention.applied", workspace, days=days, cases=count)
    journal.append([journal.PeriodEntry(workspace=workspace.slug, set_at=at, retention_days=days)])


@transaction.atomic
def keep_until(*, actor: Actor, case: Case, until: datetime) -> None:
    """Give one case a date of its own. This is also how an expired case under a hold is made readable again."""
    require(actor, Ability.ADMINISTER, case.workspace)
    lock_cases([case.pk])
    case.refresh_from_db()
    if until <= timezone.now():
        raise Refused("Give a date in the future, or erase the case.", field="until")
    if not (case.is_readable or Case.objects.filter(held(case.workspace), pk=case.pk, erased_at=None).exists()):
        raise Conflict("This case has expired or was erased, and can't be brought back.")
    apply_date(actor, case, until, timezone.now())


def apply_date(actor: Actor, case: Case, until: datetime, at: datetime) -> None:
    Case.objects.filter(pk=case.pk).update(retain_until=until, retention_stated=True)
    record(actor, "retention.set", case.workspace, case, until=until)
    journal.append([journal.DateEntry(kept=entry_for(case), set_at=at, until=until)])
