"""Draft and publish criteria tables. Judges and started reviews keep the version that they began with."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, NotFound, Refused
from review.criteria.models import CaseExample, CriteriaVersion
from review.criteria.queries import EXAMPLE_TEXT, case_example_ids, current_criteria, current_draft
from review.criteria.signals import criteria_published, version_published
from review.criteria.table import Criterion, Table, build_table

Criteria = list[dict[str, Any]]


@transaction.atomic
def edit_draft(*, actor: Actor, workspace: Workspace, change: Callable[[Criteria], Criteria]) -> CriteriaVersion:
    """Apply a change to the draft as it stands, which begins as a copy of the current version."""
    require(actor, Ability.MANAGE, workspace)
    lock(Lock.CONFIGURATION, workspace.pk)
    published = current_criteria(workspace)
    draft = current_draft(workspace) or CriteriaVersion(
        workspace=workspace, number=published.number + 1, document=published.document, created_by=actor.user
    )
    table = build_table({"criteria": change(draft.table.model_dump(mode="json")["criteria"])})
    draft.document = _with_own_case_examples(workspace, table)
    del draft.table
    draft.save()
    record(actor, "criteria.drafted", workspace, draft, number=draft.number)
    return draft


def replace_draft(*, actor: Actor, workspace: Workspace, table: Table) -> CriteriaVersion:
    return edit_draft(actor=actor, workspace=workspace, change=lambda _: table.model_dump(mode="json")["criteria"])


def save_criterion(*, actor: Actor, workspace: Workspace, key: str | None, criterion: dict[str, Any] | None) -> None:
    """Replace the draft's criterion `key`; without a key add one, and without a criterion remove it."""

    def change(criteria: Criteria) -> Criteria:
        at = position_of(criteria, key) if key else len(criteria)
        return [*criteria[:at], *([criterion] if criterion else []), *criteria[at + 1 :]]

    edit_draft(actor=actor, workspace=workspace, change=change)


def move_criterion(*, actor: Actor, workspace: Workspace, key: str, by: int) -> None:
    def change(criteria: Criteria) -> Criteria:
        at = position_of(criteria, key)
        criteria.insert(max(at + by, 0), criteria.pop(at))
        return criteria

    edit_draft(actor=actor, workspace=workspace, change=change)


@transaction.atomic
def discard_draft(*, actor: Actor, workspace: Workspace, digest: str | None = None) -> None:
    draft = _locked_draft(actor, workspace)
    if digest and digest != draft.digest:
        raise Conflict("The draft has changed since you saw it. Look at it again before you discard it.")
    record(actor, "criteria.discarded", workspace, number=draft.number)
    draft.delete()


@transaction.atomic
def publish(*, actor: Actor, workspace: Workspace, digest: str | None = None) -> CriteriaVersion:
    """With the `digest` of the draft that was previewed, a later edit by someone else is not published unseen."""
    version = _publish(actor, workspace, digest)
    criteria_published.send(None, actor=actor, workspace=workspace)
    return version


def _publish(actor: Actor, workspace: Workspace, digest: str | None = None) -> CriteriaVersion:
    draft = _locked_draft(actor, workspace)
    if digest and digest != draft.digest:
        raise Conflict("The draft has changed since you saw it. Look at it again before you publish.")
    if draft.table == current_criteria(workspace).table:
        raise Refused("The draft is the same as the current version.")
    draft.published_at = timezone.now()
    draft.save(update_fields=["published_at"])
    record(actor, "criteria.published", workspace, draft, number=draft.number, digest=draft.digest)
    version_published.send(None, actor=actor, version=draft)
    return draft


@transaction.atomic
def add_criteria(
    *, actor: Actor, workspace: Workspace, criteria: Sequence[Criterion], without: Sequence[str] = ()
) -> CriteriaVersion:
    """Publish a version with these as well, and `without` some, for a caller that then sees to the team.

    Somebody's draft is not published along with them.
    """
    lock(Lock.CONFIGURATION, workspace.pk)
    if current_draft(workspace):
        raise Conflict("The criteria have a draft. Publish or discard it before you change them here.")
    added = [each.model_dump(mode="json") for each in criteria]
    edit_draft(actor=actor, workspace=workspace, change=lambda now: [x for x in now if x["key"] not in without] + added)
    return _publish(actor, workspace)


def position_of(criteria: Criteria, key: str) -> int:
    keys = [criterion["key"] for criterion in criteria]
    if key not in keys:
        raise Conflict(f"The draft has no criterion {key}.", field="criterion")
    return keys.index(key)


def _locked_draft(actor: Actor, workspace: Workspace) -> CriteriaVersion:
    require(actor, Ability.MANAGE, workspace)
    lock(Lock.CONFIGURATION, workspace.pk)
    if draft := current_draft(workspace):
        return draft
    raise NotFound("There is no draft of the criteria.")


def _with_own_case_examples(workspace: Workspace, table: Table) -> dict[str, Any]:
    """A published table can't be erased, so it keeps only pointers to case text, and only to this workspace's."""
    rows = CaseExample.stored.filter(pk__in=case_example_ids(table), case__workspace=workspace)
    known = {None, *rows.values_list("pk", flat=True)}
    document = table.model_dump(mode="json")
    for criterion in document["criteria"]:
        criterion["examples"] = [each for each in criterion["examples"] if each["case_example"] in known]
        for example in criterion["examples"]:
            if example["case_example"]:
                example.update(dict.fromkeys(EXAMPLE_TEXT, ""))
    return document
