"""The one place where the decision that stands on a routed case changes. Callers hold the cases' locks."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.rows import copy_rows, reserve_ids, update_rows
from review.routing.models import Change, Decision, Routing


@composed_once
def _decided(case_ids: Sequence[int]) -> QuerySet[Any]:
    return Decision.objects.filter(any_of("case_id", case_ids)).values_list("case_id")


class NewDecision(NamedTuple):
    """An outcome with its evidence: a resolution, or a judgment and a grant."""

    outcome: str
    resolution_id: int | None = None
    judgment_id: int | None = None
    grant_id: int | None = None


def insert_decisions(workspace_id: int, rulings: Mapping[int, NewDecision]) -> dict[int, int]:
    """Decision ids by case."""
    ids = dict(zip(rulings, reserve_ids(Decision, len(rulings)), strict=True))
    rows = [{"id": ids[case_id], "case_id": case_id, **ruling._asdict()} for case_id, ruling in rulings.items()]
    copy_rows(Decision, rows, workspace_id=workspace_id, created_at=timezone.now())
    return ids


def record_decisions(
    actor: Actor, routings: Sequence[Routing], rulings: Mapping[int, NewDecision | None], cause: str
) -> None:
    """Decide these cases, or with None make them pending again. `cause` is one word for the feed of changes."""
    routings = [each for each in routings if each.case_id in rulings and (rulings[each.case_id] or each.decision_id)]
    if not routings:
        return
    workspace_id, case_ids = routings[0].workspace_id, [each.case_id for each in routings]
    decided_before = {case_id for (case_id,) in _decided(case_ids)}
    made = insert_decisions(workspace_id, {case: ruling for case in case_ids if (ruling := rulings[case])})
    action = "decisions.changed" if decided_before else "decisions.made"
    event = record(
        actor, action, workspace_id, attest={Decision: list(made.values())}, cause=cause, cases=len(case_ids)
    )
    changes = []
    for routing in routings:
        before, routing.decision_id = routing.decision_id, made.get(routing.case_id)
        if routing.case_id in decided_before:
            changes.append({"case_id": routing.case_id, "before_id": before, "after_id": routing.decision_id})
    update_rows(Routing, [{"case_id": each.case_id, "decision_id": each.decision_id} for each in routings])
    copy_rows(Change, changes, workspace_id=workspace_id, cause=cause, event_id=event.pk)
    if replaced := [each["before_id"] for each in changes if each["before_id"]]:
        entry = journal.ReversalEntry.model_validate({"reversed_at": timezone.now(), "decisions": to_ranges(replaced)})
        transaction.on_commit(lambda: journal.append([entry]))
