"""Change a gold set: its cases' descriptions, its settings and its seal."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import IntegerField, Min, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from calibration.gold.models import GoldCase, GoldSet, GoldVersion
from calibration.gold.queries import require_unsealed, version_of
from calibration.gold.versions import NextVersion, apply_set_periods, successor_of
from judgegov.base import journal
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.models import Event
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.journal import GoldPeriodEntry
from judgegov.base.policies.queries import current
from review.cases.models import Case
from review.cases.policy import DataPolicy
from review.cases.queries import lock_cases
from review.cases.tagging import HardTypePolicy
from review.criteria.queries import current_criteria
from review.labels.blindness import masked_among
from review.privacy import retention
from review.privacy.restoring import LostChange

MAX_ATTEMPTS = 100


def hard_type_choices(label: GoldCase) -> dict[str, str]:
    """The workspace's list, and any others that the case came with."""
    policy = current(label.gold_set.workspace, HardTypePolicy)
    keys = [*(each.key for each in policy.types), *label.hard_types, *label.case.hard_types]
    return {key: policy.name_of(key) for key in keys}


def criteria_choices(label: GoldCase) -> dict[str, str]:
    table = current_criteria(label.gold_set.workspace).table
    return {key: key for key in label.criteria} | {each.key: each.title for each in table.criteria}


@transaction.atomic
def describe(
    *,
    actor: Actor,
    gold_set: GoldSet,
    case: Case,
    difficulty: str | None = None,
    hard_types: Sequence[str] | None = None,
    criteria: Sequence[str] | None = None,
    reason: str | None = None,
) -> GoldVersion:
    """Change what is given, in a new version. The verdict changes only through a dispute."""
    draft, label = _open_label(actor, gold_set, case)
    if not case.is_readable:
        raise Conflict("This case's text has expired or was erased.")
    if masked_among(actor, gold_set.workspace, [case.pk]):
        raise Conflict("You may still rate this case, so its label is hidden from you.")
    for name, given, known in (
        ("hard_types", hard_types, hard_type_choices(label)),
        ("criteria", criteria, criteria_choices(label)),
    ):
        if unknown := set(given or ()) - known.keys():
            raise Refused(f"“{min(unknown)}” is not one of: {', '.join(known)}.", field=name)
    wanted: dict[str, Any] = {
        "difficulty": difficulty,
        "hard_types": hard_types,
        "criteria": criteria,
        "reason": reason,
    }
    before = {"reason": "", **successor_of(label)}
    changes = {name: value for name, value in wanted.items() if value is not None and _differs(value, before[name])}
    if changes:
        draft.add([before | changes])
    return draft.freeze(actor, GoldVersion.Cause.EDIT) or version_of(gold_set)


def _differs(new: Any, old: Any) -> bool:
    return bool(new != old if isinstance(new, str) else set(new) != set(old))


@transaction.atomic
def remove(*, actor: Actor, gold_set: GoldSet, case: Case) -> GoldVersion:
    """Leave a case out of the next version, such as a duplicate. It is not admitted again."""
    draft, label = _open_label(actor, gold_set, case)
    if gold_set.is_representative:
        raise Refused("Taking chosen cases out of a representative set would bias it. Dispute the label instead.")
    draft.add([successor_of(label, removed=True)])
    return draft.freeze(actor, GoldVersion.Cause.EDIT) or version_of(gold_set)


def _open_label(actor: Actor, gold_set: GoldSet, case: Case) -> tuple[NextVersion, GoldCase]:
    require(actor, Ability.MANAGE, gold_set.workspace)
    lock_cases([case.pk])
    case.refresh_from_db()
    draft = NextVersion(gold_set)
    require_unsealed(draft.gold_set)
    label = gold_set.entries.filter(case=case, case__sealed=False, replacement=None, removed=False).first()
    if label is None:
        raise NotFound(f"That case is not in the gold set “{gold_set}”.")
    return draft, label


@transaction.atomic
def set_auto_admit(*, actor: Actor, gold_set: GoldSet, on: bool) -> None:
    require(actor, Ability.MANAGE, gold_set.workspace)
    if on:
        require_unsealed(gold_set)
    _change(actor, gold_set, auto_admit=on)


@transaction.atomic
def seal(*, actor: Actor, gold_set: GoldSet, attempts: int) -> None:
    """Hide the set's cases and fix its contents for good, so that nobody can tune a judge on it."""
    require(actor, Ability.GOVERN, gold_set.workspace)
    if not 1 <= attempts <= MAX_ATTEMPTS:
        raise Refused(f"Declare between 1 and {MAX_ATTEMPTS} attempts.", field="attempts")
    lock_cases(gold_set.entries.values_list("case", flat=True))
    if NextVersion(gold_set).gold_set.is_sealed:
        raise Conflict("This set is already sealed.")
    Case.objects.filter(pk__in=version_of(gold_set).cases.values("case")).update(sealed=True)
    _change(actor, gold_set, sealed_attempts=attempts, auto_admit=False)


def preview_set_period(gold_set: GoldSet, days: int | None) -> retention.RetentionEffect:
    elsewhere = GoldCase.objects.filter(case=OuterRef("pk")).exclude(gold_set=gold_set).values("case")
    shortest = Subquery(elsewhere.annotate(days=Min("gold_set__retention_days")).values("days"))
    fallback = Value(current(gold_set.workspace, DataPolicy).retention_days)
    period = Coalesce(Least(shortest, Value(days), output_field=IntegerField()), fallback, output_field=IntegerField())
    return retention.preview(gold_set.workspace, Case.objects.filter(pk__in=gold_set.entries.values("case")), period)


@transaction.atomic
def set_period(*, actor: Actor, gold_set: GoldSet, days: int | None) -> None:
    require(actor, Ability.ADMINISTER, gold_set.workspace)
    now = timezone.now()
    _apply_period(actor, gold_set, days, now)
    journal.append(
        [GoldPeriodEntry(gold_set=gold_set.pk, created_at=gold_set.created_at, set_at=now, retention_days=days)]
    )


def lost_periods(entries: Collection[journal.Entry]) -> Iterator[LostChange]:
    """After a restore: the periods that were set since the backup."""
    for entry in (each for each in entries if isinstance(each, GoldPeriodEntry)):
        gold_set = GoldSet.objects.filter(pk=entry.gold_set, created_at=entry.created_at).first()
        logged = Event.objects.filter(subject_type="goldset", subject_id=entry.gold_set, at__gte=entry.set_at)
        if gold_set and not logged.filter(action="gold_set.changed").exists():
            yield LostChange(entry.set_at, partial(_apply_period, SYSTEM, gold_set, entry.retention_days, entry.set_at))


def _apply_period(actor: Actor, gold_set: GoldSet, days: int | None, at: datetime) -> None:
    lock_cases(gold_set.entries.values_list("case", flat=True))
    _change(actor, gold_set, retention_days=days)
    apply_set_periods(gold_set, gold_set.entries.values_list("case", flat=True), at)


def _change(actor: Actor, gold_set: GoldSet, **settings: Any) -> None:
    GoldSet.objects.filter(pk=gold_set.pk).update(**settings)
    gold_set.refresh_from_db()
    record(actor, "gold_set.changed", gold_set.workspace_id, gold_set, **settings)
