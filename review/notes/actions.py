"""Sort notes into kinds, and rename, merge, split and delete those."""

from collections.abc import Collection, Iterable
from typing import Annotated

from django.db import transaction
from pydantic import StringConstraints

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import Lock, any_of, giving_way, lock
from judgegov.base.errors import Conflict, NotFound, Refused
from review.cases.queries import lock_cases
from review.labels.models import RatingText
from review.notes.models import FailureKind, SortedNote
from review.notes.queries import find_kind, notes_of
from review.privacy.policy import refuse_personal_data

MAX_NAME = 100
MOST_KINDS = 100
KindName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME)]


@transaction.atomic
def sort_notes(
    *, actor: Actor, workspace: Workspace, note_ids: Collection[int], name: str, out_of: FailureKind | None = None
) -> FailureKind:
    """Put notes in the kind of this name, which is made if it is new. With `out_of`, that splits a kind."""
    require(actor, Ability.MANAGE, workspace)
    notes = _locked_notes(actor, workspace, note_ids)
    lock(Lock.CONFIGURATION, workspace.pk)
    kind = _named(workspace, name) or _new_kind(actor, workspace, name)
    if out_of:
        SortedNote.stored.filter(any_of("rating_id", notes), kind=out_of).delete()
    _add(kind, notes.items())
    record(actor, "notes.sorted", workspace, kind, notes=to_ranges(notes), out_of=out_of and out_of.pk)
    return kind


@transaction.atomic
def take_out(*, actor: Actor, kind: FailureKind, note_ids: Collection[int]) -> None:
    require(actor, Ability.MANAGE, kind.workspace)
    notes = _locked_notes(actor, kind.workspace, note_ids)
    SortedNote.stored.filter(any_of("rating_id", notes), kind=kind).delete()
    record(actor, "notes.unsorted", kind.workspace, kind, notes=to_ranges(notes))


@transaction.atomic
def rename_kind(*, actor: Actor, kind: FailureKind, name: str) -> FailureKind:
    kind = _locked_kind(actor, kind)
    if _named(kind.workspace, name) not in (None, kind):
        raise Conflict("Another kind has that name. Merge the two instead.", field="name")
    kind.name = _checked_name(kind.workspace, name)
    kind.save(update_fields=["name"])
    record(actor, "kind.renamed", kind.workspace, kind)
    return kind


@transaction.atomic
def merge_kinds(*, actor: Actor, kind: FailureKind, into: FailureKind) -> None:
    """Its notes go to the other kind, and it is deleted."""
    require(actor, Ability.MANAGE, kind.workspace)
    giving_way(lambda: lock_cases(list(kind.notes.values_list("case_id", flat=True))))
    kind, into = _locked_kind(actor, kind), find_kind(kind.workspace, into.pk)
    if kind == into:
        raise Refused("Choose another kind to merge it into.", field="into")
    if kind.judge:
        raise Conflict(f"“{kind}” has a judge. Merge the other kind into this one instead.", field="into")
    _add(into, kind.notes.values_list("rating_id", "case_id"))
    record(actor, "kind.merged", kind.workspace, kind, into=into.pk)
    kind.delete()


@transaction.atomic
def delete_kind(*, actor: Actor, kind: FailureKind) -> None:
    """Its notes stay, and so do its criterion and its judge."""
    kind = _locked_kind(actor, kind)
    record(actor, "kind.deleted", kind.workspace, kind)
    kind.delete()


@transaction.atomic
def sort_by_answers(*, actor: Actor, workspace: Workspace, seat_id: int) -> None:
    """A rater who fails a kind's criterion has said that the case is of that kind."""
    own = RatingText.objects.filter(rating__seat=seat_id, rating__rater=actor.person, rating__amendment=None)
    if note := own.filter(rating__review__workspace=workspace).select_related("rating").first():
        lock_cases([note.case_id])
        failed = [key for key, score in (note.rating.scores_a or {}).items() if not score]
        for kind in workspace.failure_kinds.filter(judge__state__criterion__in=failed):
            _add(kind, [(note.pk, note.case_id)])
            record(actor, "notes.sorted", workspace, kind, notes=to_ranges([note.pk]))


def _add(kind: FailureKind, notes: Iterable[tuple[int, int]]) -> None:
    rows = [SortedNote(kind=kind, rating_id=note_id, case_id=case_id) for note_id, case_id in notes]
    SortedNote.stored.bulk_create(rows, ignore_conflicts=True, batch_size=1000)


def _locked_notes(actor: Actor, workspace: Workspace, note_ids: Collection[int]) -> dict[int, int]:
    """Their cases, by note. The locks hold off an erasure."""
    notes = notes_of(actor, workspace).filter(any_of("rating_id", note_ids)).values_list("pk", "case_id")
    giving_way(lambda: lock_cases([case_id for _, case_id in notes.all()]))
    found = dict(notes)
    if missing := set(note_ids) - found.keys():
        raise NotFound(f"There is no note {min(missing)}. Its case may have been erased, or put to you to rate.")
    return found


def _locked_kind(actor: Actor, kind: FailureKind) -> FailureKind:
    require(actor, Ability.MANAGE, kind.workspace)
    lock(Lock.CONFIGURATION, kind.workspace_id)
    return find_kind(kind.workspace, kind.pk)


def _named(workspace: Workspace, name: str) -> FailureKind | None:
    return workspace.failure_kinds.filter(name__iexact=_one_line(name)).first()


def _new_kind(actor: Actor, workspace: Workspace, name: str) -> FailureKind:
    if workspace.failure_kinds.count() >= MOST_KINDS:
        raise Refused(f"A workspace may have at most {MOST_KINDS} kinds. Merge some first.", field="name")
    kind = workspace.failure_kinds.create(name=_checked_name(workspace, name))
    record(actor, "kind.created", workspace, kind)
    return kind


def _one_line(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME or "\0" in name:
        raise Refused(f"Give the kind a name of up to {MAX_NAME} characters.", field="name")
    return name


def _checked_name(workspace: Workspace, name: str) -> str:
    refuse_personal_data(workspace, name := _one_line(name), "name")
    return name
