"""Records of cases that are here already: additions, repeats, and this workspace's own exports coming back."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import digest_of, to_ranges
from judgegov.base.db import any_of
from review.cases.media.documents import read_out
from review.cases.media.store import shelf_of
from review.cases.models import Case, CaseText
from review.imports.checking import Incoming
from review.imports.formats.tools.common import time_of
from review.labels.models import Rating
from review.privacy.findings import load_dossiers, redacted
from review.privacy.models import Clearance
from review.privacy.release import Release

# An export ends a redacted id with the case's number, so that two never become the same.
_REDACTED_ID = re.compile(r".*\[\w+_\d+\].*-(\d{1,18})")
_SAME_TIME = timedelta(days=1)  # A spreadsheet may round a time or drop its zone.


def restore_redacted_ids(workspace: Workspace, chunk: Sequence[Incoming]) -> None:
    numbered = {int(found[1]): each for each in chunk if (found := _REDACTED_ID.fullmatch(each.record.id))}
    if not numbered:
        return
    taken = {each.record.id for each in chunk}
    clearances = Clearance.stored.filter(any_of("case_id", numbered), case__workspace=workspace)
    for case_id, name, redactions in clearances.values_list("case_id", "case__external_id", "redactions"):
        if numbered[case_id].record.id == f"{redacted(name, redactions)}-{case_id}" and name not in taken:
            numbered[case_id].record.id = name
    # An erased case has no redactions left. Its time tells it from another installation's case of that number.
    for case in Case.objects.filter(any_of("id", numbered), workspace=workspace, erased_at__isnull=False):
        if abs((numbered[case.pk].record.created_at or case.created_at) - case.created_at) < _SAME_TIME:
            numbered[case.pk].record.id = case.external_id


def recognise_exported(differing: Sequence[Incoming]) -> list[Incoming]:
    """Of the records whose text is not the stored one, those that are its copy: redacted, or without camera data."""
    dossiers, found = load_dossiers((each.case_id for each in differing), with_notes=()), []
    for each in differing:
        if (dossier := dossiers.get(each.case_id)) and (dossier.redactions or dossier.media):
            copy = Release.of(dossier).content
            found += [each] if digest_of(copy.identity) == digest_of(each.text.identity) else []
    return found


def read_against_stored(known: Sequence[Incoming]) -> None:
    """Give additions the text that they are about, and take out what only repeats this workspace's own export."""
    additions = {each.case_id: each for each in known if each.only_adds}
    for text in CaseText.stored.filter(any_of("case_id", additions)) if additions else ():
        additions[text.case_id].text = text.content
    labelled = {each.case_id: each for each in known if any(label.review for label in each.record.labels)}
    if not labelled:
        return
    ratings = Rating.objects.filter(any_of("review__case_id", labelled))
    redactions = _redactions(list(labelled))
    given: set[tuple[int, str, str | None, datetime | None]] = {
        (case_id, name, verdict, at)
        for case_id, rater, verdict, at in ratings.values_list("review__case_id", "rater_name", "verdict", "created_at")
        for name in (rater, redacted(rater, redactions.get(case_id, {})))
    }
    for case_id, each in labelled.items():
        each.record.labels = [
            label
            for label in each.record.labels
            if (case_id, label.rater, label.verdict, time_of((label.review or {}).get("rated_at"))) not in given
        ]


def read_documents(chunk: Sequence[Incoming]) -> None:
    """Once the cases are stored: a judgment may quote a PDF."""
    for each in chunk:
        if (each.files or each.only_adds) and any(said.evidence or said.claims for said in each.record.judgments or ()):
            each.text = read_out(each.text, shelf_of(each.case_id, each.text))


def add_metadata(actor: Actor, workspace: Workspace, known: Sequence[Incoming]) -> list[int]:
    """New keys are added, and a new value replaces the old. Returns the cases that changed."""
    sent = {each.case_id: each.record.metadata for each in known if each.record.metadata}
    if not sent:
        return []
    changed, redactions = [], _redactions(list(sent))
    for text in CaseText.stored.filter(any_of("case_id", sent)).only("metadata"):
        versions = (text.metadata, redacted(text.metadata, redactions.get(text.case_id, {})))
        if new := {
            key: value
            for key, value in sent[text.case_id].items()
            if not any(key in old and _is_same(old[key], value) for old in versions)
        }:
            text.metadata |= new
            changed.append(text)
    if changed:
        CaseText.stored.bulk_update(changed, ["metadata"], batch_size=200)
        record(actor, "cases.metadata_added", workspace, case_ids=to_ranges(text.case_id for text in changed))
    return [text.case_id for text in changed]


def _is_same(old: object, new: object) -> bool:
    """To Python, false is 0. To a filter it is not."""
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def note_failures(actor: Actor, workspace: Workspace, cases: Sequence[Incoming]) -> list[int]:
    """Returns the cases that their source has now failed for the first time. No later record takes that back."""
    if not (failed := [each.case_id for each in cases if each.record.failed_at_source]):
        return []
    news = list(Case.objects.filter(any_of("id", failed), failed_at_source=False).values_list("pk", flat=True))
    if news:
        Case.objects.filter(any_of("id", news)).update(failed_at_source=True)
        record(actor, "cases.failed_at_source", workspace, case_ids=to_ranges(news))
    return news


def note_checks(actor: Actor, workspace: Workspace, cases: Sequence[Incoming]) -> list[int]:
    """Returns the cases that have gained a judge which can't be overruled. No later record takes one away."""
    if not (named := {each.case_id: each.record.checked_by for each in cases if each.record.checked_by}):
        return []
    stored = Case.objects.filter(any_of("id", named)).only("checked_by")
    changed = [case for case in stored if not set(named[case.pk]) <= set(case.checked_by)]
    for case in changed:
        case.checked_by = sorted({*case.checked_by, *named[case.pk]})
    if changed:
        Case.objects.bulk_update(changed, ["checked_by"], batch_size=500)
        record(actor, "cases.checks_added", workspace, case_ids=to_ranges(case.pk for case in changed))
    return [case.pk for case in changed]


def _redactions(case_ids: Sequence[int]) -> dict[int, dict[str, str]]:
    return dict(Clearance.stored.filter(any_of("case_id", case_ids)).values_list("case_id", "redactions"))
