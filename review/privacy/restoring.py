"""After a restore, repeat the redactions, withdrawals and changes of privacy settings that the backup lacks."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import from_ranges, to_ranges
from judgegov.base.db import any_of
from judgegov.base.journal import (
    ClearanceEntry,
    DateEntry,
    DefaultRightsEntry,
    Entry,
    PatternsEntry,
    PeriodEntry,
    RightsEntry,
)
from judgegov.base.policies.actions import revise
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current
from review.cases.models import Attestation, Case
from review.cases.policy import DataPolicy
from review.privacy.clearing import store_clearance
from review.privacy.findings import load_dossiers
from review.privacy.marks import marked_media, marked_texts
from review.privacy.models import Clearance
from review.privacy.noted import cases_among, entry_for
from review.privacy.policy import OwnPattern, ScanPolicy
from review.privacy.retention import apply_date, apply_period
from review.privacy.rights import PUBLISHED, take_rights

_Revision = PeriodEntry | DefaultRightsEntry | PatternsEntry


@transaction.atomic
def clear_again(entries: Collection[Entry]) -> int:
    """Give each case the last decisions on its personal data. Returns how many cases changed."""
    noted = sorted((each for each in entries if isinstance(each, ClearanceEntry)), key=attrgetter("cleared_at"))
    latest, changed = {entry.cleared: entry for entry in noted}, 0
    cases = cases_among(latest).filter(erased_at=None)
    stored = dict(Clearance.stored.filter(case__in=cases).values_list("case_id", "changed_at"))
    for case in cases.select_related("workspace"):
        entry = latest[entry_for(case)]
        if case.pk not in stored or stored[case.pk] < entry.cleared_at:
            _clear_as_noted(case, entry)
            changed += 1
    return changed


def _clear_as_noted(case: Case, entry: ClearanceEntry) -> None:
    # As of its arrival, since an expired case under a hold can be made readable again.
    dossier = load_dossiers([case.pk], at=min(case.received_at, case.created_at)).get(case.pk)
    if dossier is None:
        return
    findings = dossier.open_findings(current(case.workspace, ScanPolicy).scanner())
    likely = {*dossier.redactions, *dossier.false_alarms, *(finding.text for finding in findings)}
    decided = marked_texts(case, dossier, entry.marks, likely)
    dossier.redactions = {text: placeholder for text, placeholder in decided.items() if placeholder}
    dossier.false_alarms = [text for text, placeholder in decided.items() if not placeholder]
    dossier.cleared_media = marked_media(case, entry, (medium.digest for medium in dossier.media))
    store_clearance(SYSTEM, case, dossier, entry.cleared_at)


@transaction.atomic
def withdraw_again(entries: Collection[Entry]) -> int:
    """A right that the backup has from a later grant stays. Returns how many cases lost something."""
    changed: set[int] = set()
    for entry in sorted((each for each in entries if isinstance(each, RightsEntry)), key=attrgetter("taken_at")):
        workspace, at = Workspace.objects.filter(slug=entry.workspace).first(), entry.taken_at
        if workspace is None:
            continue
        cases, lost = Case.objects.filter(workspace=workspace, received_at__lte=at), {}
        for name, ranges in entry.lost:
            if name == PUBLISHED:
                undone = Q(published__attested_at__lte=at)
            else:
                undone = ~Q(withdrawn_rights__contains=[name]) & ~Q(**{f"{name}_right__attested_at__gt": at})
            if ids := list(cases.filter(any_of("id", from_ranges(ranges)), undone).values_list("id", flat=True)):
                lost[name] = ids
        standing = Attestation.objects.filter(workspace=workspace, attested_at__lte=at, withdrawn_at=None)
        whole = standing.filter(pk=entry.attestation or 0).first()
        if lost or whole:
            take_rights(workspace, lost, whole, at)
            touched, rights = {pk for ids in lost.values() for pk in ids}, sorted(lost.keys() - {PUBLISHED})
            source, ranges_touched = entry.attestation, to_ranges(touched)
            record(SYSTEM, "rights.withdrawn", workspace, purposes=rights, attestation=source, case_ids=ranges_touched)
            changed |= touched
    return len(changed)


@transaction.atomic
def retain_again(entries: Collection[Entry]) -> None:
    """Give each case the last retention date that was set for it."""
    dates = sorted((each for each in entries if isinstance(each, DateEntry)), key=attrgetter("set_at"))
    latest = {entry.kept: entry for entry in dates}
    for case in cases_among(latest).filter(erased_at=None):
        if (date := latest[entry_for(case)]).until != case.retain_until:
            apply_date(SYSTEM, case, date.until, date.set_at)


class LostChange(NamedTuple):
    made_at: datetime
    repeat: Callable[[], None]


def lost_revisions(entries: Collection[Entry]) -> Iterator[LostChange]:
    """Changes of the retention period and the scan's patterns, and default rights that were taken away."""
    noted = [each for each in entries if isinstance(each, _Revision)]
    for workspace in Workspace.objects.filter(slug__in={entry.workspace for entry in noted}):
        versions = PolicyVersion.objects.filter(workspace=workspace).order_by("version")
        known_until = dict(versions.values_list("area", "created_at"))
        for entry in (each for each in noted if each.workspace == workspace.slug):
            area = ScanPolicy.area if isinstance(entry, PatternsEntry) else DataPolicy.area
            if entry.set_at > known_until.get(area, workspace.created_at):
                yield LostChange(entry.set_at, partial(_revise_as_noted, workspace, entry))


@transaction.atomic
def change_again(changes: Iterable[LostChange]) -> None:
    """In the order in which they were made: a period applies only to cases that the earlier ones had kept."""
    for change in sorted(changes, key=attrgetter("made_at")):
        change.repeat()


def _revise_as_noted(workspace: Workspace, entry: _Revision) -> None:
    policy = current(workspace, DataPolicy)
    if isinstance(entry, PatternsEntry):
        patterns = tuple(OwnPattern(name=name, pattern=pattern) for name, pattern in entry.patterns)
        # The journal lacks the attestation about images, which may have been withdrawn. So it must be made anew.
        revise(actor=SYSTEM, workspace=workspace, policy=ScanPolicy(patterns=patterns))
    elif isinstance(entry, DefaultRightsEntry):
        left = tuple(right for right in policy.default_rights if right in entry.default_rights)
        revise(actor=SYSTEM, workspace=workspace, policy=policy.model_copy(update={"default_rights": left}))
    elif policy.retention_days != entry.retention_days:
        revised = policy.model_copy(update={"retention_days": entry.retention_days})
        revise(actor=SYSTEM, workspace=workspace, policy=revised)
        apply_period(SYSTEM, workspace, entry.retention_days, entry.set_at)
