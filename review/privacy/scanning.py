"""Keep the admin's list of cases with findings up to date."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current, current_version
from review.cases.models import Case, CaseText
from review.privacy.findings import load_dossiers, note_fields
from review.privacy.models import Flag, ScanProgress
from review.privacy.policy import ScanPolicy

BATCH = 500
# Rows commit out of order, so a pass can step over one. The next pass finds it.
NEW_PASS_AFTER = timedelta(days=1)


def flag_cases(workspace: Workspace, case_ids: Collection[int]) -> None:
    if not case_ids:
        return
    scanner = current(workspace, ScanPolicy).scanner()
    unpublished = Case.objects.filter(any_of("id", case_ids), published=None).values_list("id", flat=True)
    flags = [
        Flag(case_id=case_id, workspace=workspace, kinds=kinds)
        for case_id, dossier in load_dossiers(unpublished).items()
        if (kinds := sorted({finding.kind for finding in dossier.open_findings(scanner)}))
    ]
    Flag.objects.filter(any_of("case_id", set(case_ids) - {flag.case_id for flag in flags})).delete()
    Flag.objects.bulk_create(flags, update_conflicts=True, unique_fields=["case"], update_fields=["kinds"])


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
