"""An admin's decisions on what the scan found."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.queries import current, current_version
from review.cases.content import texts_in
from review.cases.models import Case, CaseText
from review.cases.queries import lock_cases
from review.privacy.examples import rewrite_examples
from review.privacy.findings import Dossier, load_dossiers, note_fields, occurrences, redacted, with_placeholders
from review.privacy.marks import clearance_entry
from review.privacy.media import UNREAD_MEDIUM
from review.privacy.models import Clearance, Flag, ScanProgress
from review.privacy.policy import ScanPolicy
from review.privacy.scanner import SHORTEST_FINDING, Scanner

BATCH = 500
# Rows commit out of order, so a pass can step over one. The next pass finds it.
NEW_PASS_AFTER = timedelta(days=1)
BY_HAND = "redacted"
MAX_BY_HAND = 5000


# Keep the admin's list of cases with findings up to date.


def flag_cases(workspace: Workspace, case_ids: Collection[int]) -> None:
    if not case_ids:
        return
    policy = current(workspace, ScanPolicy)
    scanner = policy.scanner()
    unpublished = Case.objects.filter(any_of("id", case_ids), published=None).values_list("id", flat=True)
    flags = [
        Flag(case_id=case_id, workspace=workspace, kinds=kinds)
        for case_id, dossier in load_dossiers(unpublished).items()
        if (kinds := _open_kinds(dossier, scanner, attested=bool(policy.media_attestation)))
    ]
    Flag.objects.filter(any_of("case_id", set(case_ids) - {flag.case_id for flag in flags})).delete()
    Flag.objects.bulk_create(flags, update_conflicts=True, unique_fields=["case"], update_fields=["kinds"])


def _open_kinds(dossier: Dossier, scanner: Scanner, *, attested: bool) -> list[str]:
    kinds = sorted({finding.kind for finding in dossier.open_findings(scanner)})
    return [*kinds, UNREAD_MEDIUM] if not attested and dossier.unread_media else kinds


@transaction.atomic
def scan_next(workspace: Workspace) -> bool:
    """Scan one batch of text that this pass has not read. Returns whether more may be waiting."""
    ScanProgress.objects.get_or_create(workspace=workspace)
    progress = ScanProgress.objects.select_for_update(skip_locked=True).filter(workspace=workspace).first()
    if progress is None:
        return False
    version = current_version(workspace, ScanPolicy)[1]
    if progress.policy_version != version:
        progress = ScanProgress(workspace=workspace, policy_version=version)
    case_ids: set[int] = set()
    for model in (CaseText, *note_fields()):
        table = model._meta.label
        unread = model.stored.filter(pk__gt=progress.last_ids.get(table, 0), case__workspace=workspace)
        if rows := list(unread.order_by("pk").values_list("pk", "case_id")[:BATCH]):
            case_ids.update(case_id for _, case_id in rows)
            progress.last_ids[table] = rows[-1][0]
        if len(case_ids) >= BATCH or len(rows) == BATCH:
            more = True
            break
    else:
        more = False
    flag_cases(workspace, case_ids)
    if not more and progress.started_at < timezone.now() - NEW_PASS_AFTER:
        progress, more = ScanProgress(workspace=workspace, policy_version=version), True
    progress.save()
    return more


@transaction.atomic
def clear(
    *,
    actor: Actor,
    case: Case,
    redact: Sequence[str] = (),
    false_alarms: Sequence[str] = (),
    undo: Sequence[str] = (),
    redact_findings: bool = False,
    clear_media: bool | None = None,
) -> None:
    """`redact` takes findings or any other text of the case; `redact_findings` takes all that are still open.

    `clear_media` lets the case's images and files leave or, if false, holds them back again.
    """
    require(actor, Ability.ADMINISTER, case.workspace)
    lock_cases([case.pk])
    dossier = load_dossiers([case.pk]).get(case.pk)
    if dossier is None:
        raise Conflict("This case's text has expired or was erased.")
    dossier.redactions = {text: mark for text, mark in dossier.redactions.items() if text not in undo}
    dossier.false_alarms = [text for text in dossier.false_alarms if text not in undo]
    kinds = {each.text: each.kind for each in dossier.open_findings(current(case.workspace, ScanPolicy).scanner())}
    if any(text not in kinds and text not in dossier.false_alarms for text in false_alarms):
        raise Refused("Only an open finding can be marked a false alarm.", field="false_alarms")
    written = [text for part in dossier.parts.values() for _, text in texts_in(part)]
    for text in redact:
        if text not in kinds:
            _require_written(text, written)

    chosen = [*redact, *(text for text in kinds if redact_findings and text not in false_alarms)]
    dossier.redactions = with_placeholders(dossier.redactions, [(kinds.get(text, BY_HAND), text) for text in chosen])
    passed = dict.fromkeys([*dossier.false_alarms, *false_alarms])
    dossier.false_alarms = [text for text in passed if text not in chosen]
    if clear_media is not None:
        dossier.cleared_media = [medium.digest for medium in dossier.media if clear_media]
    store_clearance(actor, case, dossier, timezone.now())


def store_clearance(actor: Actor, case: Case, dossier: Dossier, at: datetime) -> None:
    decided = {"redactions": dossier.redactions, "false_alarms": dossier.false_alarms, "media": dossier.cleared_media}
    Clearance.stored.update_or_create(case=case, defaults={**decided, "changed_by": actor.user, "changed_at": at})
    rewrite_examples(case.workspace, [case.pk], lambda text: redacted(text, dossier.redactions))
    flag_cases(case.workspace, [case.pk])
    redactions, passed, media = map(len, (dossier.redactions, dossier.false_alarms, dossier.cleared_media))
    record(actor, "case.cleared", case.workspace, case, redactions=redactions, false_alarms=passed, media=media)
    journal.append([clearance_entry(case, dossier, at)])


def _require_written(text: str, written: Sequence[str]) -> None:
    if not SHORTEST_FINDING <= len(text.strip()) <= MAX_BY_HAND:
        raise Refused(f"Redact between {SHORTEST_FINDING} and {MAX_BY_HAND:,} characters at a time.", field="redact")
    if not any(map(occurrences([text]).search, written)):
        raise Refused("That text is not in the case. Copy whole words, exactly as they stand.", field="redact")


def scan_again(*, actor: Actor, workspace: Workspace) -> None:
    """Start a new pass. The first batch is scanned now, the rest by the worker."""
    require(actor, Ability.ADMINISTER, workspace)
    with transaction.atomic():
        ScanProgress.objects.filter(workspace=workspace).delete()
        record(actor, "scan.restarted", workspace)
    scan_next(workspace)
