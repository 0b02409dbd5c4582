"""An admin's decisions on what the scan found."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.queries import current
from review.cases.content import texts_in
from review.cases.models import Case
from review.cases.queries import lock_cases
from review.privacy.examples import rewrite_examples
from review.privacy.findings import load_dossiers
from review.privacy.models import Clearance, ScanProgress
from review.privacy.policy import ScanPolicy
from review.privacy.redaction import occurrences, redacted, with_placeholders
from review.privacy.scanner import SHORTEST_FINDING
from review.privacy.scanning import flag_cases, scan_next

BY_HAND = "redacted"
MAX_BY_HAND = 5000


@transaction.atomic
def clear(
    *,
    actor: Actor,
    case: Case,
    redact: Sequence[str] = (),
    false_alarms: Sequence[str] = (),
    undo: Sequence[str] = (),
    redact_findings: bool = False,
) -> None:
    """`redact` takes findings or any other text of the case; `redact_findings` takes all that are still open."""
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
    redactions = with_placeholders(dossier.redactions, [(kinds.get(text, BY_HAND), text) for text in chosen])
    decided: dict[str, Any] = {
        "redactions": redactions,
        "false_alarms": [text for text in dict.fromkeys([*dossier.false_alarms, *false_alarms]) if text not in chosen],
    }
    stamp = {"changed_by": actor.user, "changed_at": timezone.now()}
    Clearance.stored.update_or_create(case=case, defaults={**decided, **stamp})
    rewrite_examples(case.workspace, [case.pk], lambda text: redacted(text, redactions))
    flag_cases(case.workspace, [case.pk])
    passed = len(decided["false_alarms"])
    record(actor, "case.cleared", case.workspace, case, redactions=len(redactions), false_alarms=passed)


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
