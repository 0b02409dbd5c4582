"""Erase every copy of a case's text. Verdicts, scores, dates and the audit chain stay."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from django.contrib.postgres.functions import RandomUUID
from django.db import transaction
from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of, giving_way
from judgegov.base.policies.queries import current
from judgegov.base.rows import copy_rows
from review.cases.media.store import dropping_unused, hold_off_imports
from review.cases.models import Case
from review.cases.queries import ERASED_ID
from review.cases.records import content_id
from review.cases.suites.models import with_copies
from review.labels.models import UNFINISHED, Review, Seat
from review.labels.reviews import cancel_reviews
from review.privacy.examples import erase_learned_instructions, rewrite_examples
from review.privacy.findings import erasable_models, redacted
from review.privacy.learners import StoppedJudge, judges_stopped_by
from review.privacy.models import Clearance, ErasedId, Erasure, Flag
from review.privacy.noted import cases_among, entries_for
from review.privacy.policy import ScanPolicy
from review.privacy.retention import held, lock_holds
from review.privacy.rights import Touched, touched_by_loss

BATCH = 1000
# The id of a trace in OpenTelemetry, MLflow or Langfuse.
_RANDOM_ID = re.compile("(tr-)?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
# Retention leaves most ids in place, so a request still has something to erase.
HAS_OWN_ID = ~Q(external_id__startswith=ERASED_ID)


@dataclass(frozen=True)
class Erased:
    erased: int
    held: int


@dataclass(frozen=True)
class ErasurePreview:
    cases: int
    touched: Touched
    held: int
    examples: list[str]  # The first few ids.
    judges: list[StoppedJudge]


def preview_erasure(workspace: Workspace, cases: QuerySet[Case]) -> ErasurePreview:
    cases = with_copies(cases).filter(Q(erased_at=None) | HAS_OWN_ID)
    free = cases.exclude(held(workspace))
    examples = list(free.order_by("id").values_list("external_id", flat=True)[:10])
    touched = touched_by_loss(workspace, free.filter(erased_at=None), ["gold"])
    kept = cases.filter(held(workspace)).count()
    return ErasurePreview(free.count(), touched, kept, examples, judges_stopped_by(workspace, free))


def erase(*, actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> Erased:
    """Erasure on request. Cases under a legal hold are kept, and counted."""
    require(actor, Ability.ADMINISTER, workspace)
    cases = with_copies(Case.objects.filter(any_of("id", case_ids), workspace=workspace))
    erased = _erase_all(actor, workspace, cases.filter(erased_at=None), Erasure.Cause.REQUEST)
    erased += _erase_ids(actor, workspace, cases.filter(HAS_OWN_ID, erased_at__isnull=False))
    return Erased(erased, held=cases.filter(Q(erased_at=None) | HAS_OWN_ID).count())


@transaction.atomic
def _erase_ids(actor: Actor, workspace: Workspace, cases: QuerySet[Case]) -> int:
    """Of cases whose text is gone already."""
    lock_holds(workspace)
    if ids := list(cases.exclude(held(workspace)).values_list("id", flat=True)):
        named = Case.objects.filter(any_of("id", ids))
        _note_traces(workspace, named)
        giving_way(lambda: _replace_ids(workspace, named))
        record(actor, "cases.erased", workspace, case_ids=to_ranges(ids), cases=len(ids), cause=Erasure.Cause.REQUEST)
        journal.append(entries_for(named))
    return len(ids)


def erase_again(entries: Collection[journal.Entry]) -> Erased:
    """In a restored backup, repeat the erasures that were requested since it was made."""
    noted = list(cases_among(entries))
    results = [
        erase(actor=SYSTEM, workspace=workspace, case_ids=[case.pk for case in noted])
        for workspace in Workspace.objects.filter(pk__in={case.workspace_id for case in noted})
    ]
    return Erased(sum(each.erased for each in results), sum(each.held for each in results))


def erase_expired() -> int:
    """Erase what is past retention and under no hold, in every workspace."""
    expired = Case.objects.filter(retain_until__lte=timezone.now(), erased_at=None)
    return sum(
        _erase_all(SYSTEM, workspace, expired.filter(workspace=workspace), Erasure.Cause.RETENTION)
        for workspace in Workspace.objects.filter(pk__in=expired.values("workspace"))
    )


def _erase_all(actor: Actor, workspace: Workspace, cases: QuerySet[Case], cause: str) -> int:
    total = 0
    while count := _erase_batch(actor, workspace, cases, cause):
        total += count
    return total


@transaction.atomic
def _erase_batch(actor: Actor, workspace: Workspace, cases: QuerySet[Case], cause: str) -> int:
    lock_holds(workspace)
    if not cases.exclude(held(workspace)).exists():
        return 0
    giving_way(lambda: hold_off_imports(workspace.pk))
    # FOR UPDATE is the one lock that also waits for, and then stops, anyone who is inserting text for these cases.
    locked = cases.order_by("id").select_for_update(of=["self"])
    ids = giving_way(lambda: list(locked.exclude(held(workspace)).values_list("id", flat=True)[:BATCH]))
    now = timezone.now()
    if not ids:
        return 0
    erased = Case.objects.filter(any_of("id", ids))
    if cause == Erasure.Cause.REQUEST:
        # A file that nobody has mapped yet can't be searched for a case, so every waiting file goes.
        workspace.upload_set.discard(actor, "erasure")
        workspace.upload_set.forget_file_names()
        _note_traces(workspace, erased)
    else:
        workspace.upload_set.filter(created_at__lte=erased.latest("received_at").received_at).forget_file_names()
    rewrite_examples(workspace, ids, lambda text: "[erased]")
    erase_learned_instructions(workspace, ids)
    names = erased.values("external_id")
    workspace.early_scores.filter(external_id__in=names).delete()
    workspace.trace_pieces.filter(trace_id__in=names).delete()
    erased.update(erased_at=now)
    _replace_personal_labels(workspace, erased, every_id=cause == Erasure.Cause.REQUEST)
    with dropping_unused(ids):
        for model in erasable_models():
            model.stored.filter(any_of("case_id", ids)).delete()
    Flag.objects.filter(any_of("case_id", ids)).delete()
    # Nobody can rate what can't be read. Cases without a decision stay pending.
    cancel_reviews(list(Review.objects.filter(case__in=erased, state__in=UNFINISHED).values_list("id", flat=True)))
    facts = {"workspace_id": workspace.pk, "cause": cause, "erased_by_id": actor.user_id, "erased_at": now}
    copy_rows(Erasure, [{"case_id": case_id, **facts} for case_id in ids])
    record(actor, "cases.erased", workspace, case_ids=to_ranges(ids), cases=len(ids), cause=cause)
    if cause == Erasure.Cause.REQUEST:  # Before the commit, so that no crash leaves an erasure unnoted.
        journal.append(entries_for(erased))
    return len(ids)


def _note_traces(workspace: Workspace, cases: QuerySet[Case]) -> None:
    """A backup from before a trace closed has its text, and one from before it was pulled would pull it again."""
    if names := list(filter(_RANDOM_ID.fullmatch, cases.values_list("external_id", flat=True))):
        journal.append([journal.TracesEntry(workspace=workspace.slug, trace_digests=frozenset(map(content_id, names)))])


def _replace_personal_labels(workspace: Workspace, erased: QuerySet[Case], *, every_id: bool) -> None:
    """An id, domain or release goes if the scan or an admin's redaction shows it to be personal data.

    On request every id goes, since no scan can tell that a number is a customer's.
    """
    scanner = current(workspace, ScanPolicy).scanner()
    redactions = dict(Clearance.stored.filter(case__in=erased).values_list("case_id", "redactions"))
    has_findings = cache(lambda label: bool(scanner.spans(label)))
    personal, named = set(), []
    for case_id, name, domain, release in erased.values_list("id", "external_id", "domain", "release"):
        by_hand = redactions.get(case_id, {})
        if every_id or has_findings(name) or redacted(name, by_hand) != name:
            named.append(case_id)
        labels = (("domain", domain), ("release", release))
        personal |= {(field, text) for field, text in labels if has_findings(text) or redacted(text, by_hand) != text}
    _replace_ids(workspace, Case.objects.filter(any_of("id", named)))
    for field, text in personal:
        cases = Case.objects.filter(workspace=workspace, **{field: text})
        if not cases.filter(erased_at=None).exists():  # Until then it names a slice whose evidence must stay whole.
            cases.update(**{field: "erased"})
            if field == "domain":
                Seat.objects.filter(workspace=workspace, domain=text).update(domain="erased")


def _replace_ids(workspace: Workspace, cases: QuerySet[Case]) -> None:
    digests = sorted(content_id(name) for name in cases.values_list("external_id", flat=True))
    ErasedId.objects.bulk_create(
        [ErasedId(workspace=workspace, digest=each) for each in digests], ignore_conflicts=True
    )
    cases.update(external_id=Concat(Value(ERASED_ID), Cast(RandomUUID(), TextField()), output_field=TextField()))
