"""Grant and withdraw usage rights. Every use reads them afresh, so either takes effect at once."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import Count, F, Func, Q, QuerySet, Value
from django.utils import timezone
from pydantic import BaseModel

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from review.cases.models import Attestation, Case, Purpose, has_right, readable
from review.cases.queries import lock_cases
from review.criteria.models import CaseExample
from review.judges.models import Judge
from review.privacy.retention import recompute
from review.privacy.selection import Selection, select

Right = Literal["gold", "external", "export", "training"]
PUBLISHED = "published"


class Touched(BaseModel):
    """What loses the use of some cases."""

    cases: int
    gold_sets: dict[str, int] = {}
    criteria_examples: int = 0
    external_judges: list[str] = []


def touched_by_loss(workspace: Workspace, cases: QuerySet[Case], purposes: Sequence[str] = Purpose.values) -> Touched:
    touched, now = Touched(cases=cases.count()), timezone.now()
    if Purpose.GOLD in purposes:
        gold = cases.filter(has_right(Purpose.GOLD, now))
        current = gold.filter(gold_entries__replacement=None, gold_entries__removed=False)
        touched.gold_sets = dict(current.values_list("gold_entries__gold_set__name").annotate(Count("id")))
        touched.criteria_examples = CaseExample.objects.filter(case__in=gold).count()
    if Purpose.EXTERNAL in purposes and cases.filter(has_right(Purpose.EXTERNAL, now)).exists():
        judges = Judge.objects.filter(workspace=workspace, external=True).exclude(state__mode="retired")
        touched.external_judges = sorted(judges.values_list("name", flat=True))
    return touched


def coverage(workspace: Workspace) -> dict[str, int]:
    """How many readable cases there are, and how many of them have each right."""
    now = timezone.now()
    counts = {purpose: Count("id", filter=has_right(purpose, now)) for purpose in Purpose.values}
    return Case.objects.filter(readable(now), workspace=workspace).aggregate(cases=Count("id"), **counts)


@transaction.atomic
def grant(
    *,
    actor: Actor,
    workspace: Workspace,
    selection: Selection,
    rights: Sequence[str],
    basis: str,
    expires_at: datetime | None = None,
) -> int:
    """Attest rights for cases that are already here, in place of any earlier attestation or withdrawal."""
    require(actor, Ability.MANAGE, workspace)
    now = timezone.now()
    if not basis.strip():
        raise Refused("Say why these uses are permitted.", field="basis")
    if expires_at and expires_at <= now:
        raise Refused("The expiry must lie in the future.", field="expires_at")
    ids = _locked_ids(select(workspace, selection).filter(readable(now)))
    if not ids:
        raise Refused("No case that still has its text matches.")
    rights = sorted(set(rights))
    attestation = Attestation.objects.create(
        workspace=workspace, purposes=rights, basis=basis.strip(), attested_by=actor.user, expires_at=expires_at
    )
    for right in rights:
        changes = {f"{Purpose(right).value}_right": attestation, "withdrawn_rights": _without(right)}
        Case.objects.filter(any_of("id", ids)).update(**changes)
    record(actor, "rights.granted", workspace, attestation, purposes=rights, case_ids=to_ranges(ids))
    return len(ids)


@transaction.atomic
def withdraw(
    *, actor: Actor, workspace: Workspace, selection: Selection, rights: Sequence[str], dry_run: bool = False
) -> Touched:
    """Later imports do not give a withdrawn right back. Chosen by attestation, only what rests on it goes."""
    require(actor, Ability.MANAGE, workspace)
    rights = sorted({Purpose(right).value for right in rights})
    source = selection.attestation
    holds = {
        right: Q(**{f"{right}_right": source} if source else {f"{right}_right__isnull": False}) for right in rights
    }
    chosen = select(workspace, selection)
    touched = touched_by_loss(workspace, chosen.filter(Q(*holds.values(), _connector=Q.OR)), rights)
    if dry_run:
        return touched
    ids = _locked_ids(chosen)
    cases = Case.objects.filter(any_of("id", ids))
    lost = {right: cases.filter(holds[right]) if source else cases for right in rights}
    if len(rights) == len(Purpose):  # The claim that they are published goes too, so the scan and retention apply.
        lost[PUBLISHED] = cases.filter(published=source) if source else cases.exclude(published=None)
    whole = Attestation.objects.filter(pk=source or 0, workspace=workspace, purposes__contained_by=rights).first()
    lost_ids = {name: list(each.values_list("id", flat=True)) for name, each in lost.items()}
    take_rights(workspace, lost_ids, whole, timezone.now())
    record(actor, "rights.withdrawn", workspace, purposes=rights, attestation=source, case_ids=to_ranges(ids))
    return touched


def take_rights(
    workspace: Workspace, lost: Mapping[str, Sequence[int]], whole: Attestation | None, at: datetime
) -> None:
    """`lost` has the cases that lose each right, or the claim that they are published."""
    for name, ids in lost.items():
        cases = Case.objects.filter(any_of("id", ids))
        if name == PUBLISHED:
            cases.update(published=None)
            recompute(workspace, cases)
        else:
            marked = Func(_without(name), Value(name), function="array_append", output_field=_RIGHTS)
            cases.update(**{f"{name}_right": None}, withdrawn_rights=marked)
    if whole:
        Attestation.objects.filter(pk=whole.pk).update(withdrawn_at=at)
    ranges = [(name, to_ranges(ids)) for name, ids in lost.items()]
    facts = {"workspace": workspace.slug, "taken_at": at, "lost": ranges, "attestation": whole and whole.pk}
    journal.append([journal.RightsEntry.model_validate(facts)])


_RIGHTS = Case._meta.get_field("withdrawn_rights")


def _without(right: str) -> Func:
    return Func(F("withdrawn_rights"), Value(right), function="array_remove", output_field=_RIGHTS)


def _locked_ids(cases: QuerySet[Case]) -> list[int]:
    ids = list(cases.values_list("id", flat=True))
    lock_cases(ids)
    return ids
