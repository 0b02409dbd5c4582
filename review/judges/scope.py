"""Changes to a judge's scope, each with its audit event. Callers hold the workspace's authority lock."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from review.judges.models import Judge, ScopeEntry


def add_entry(actor: Actor, judge: Judge, effect: ScopeEntry.Effect, **terms: Any) -> ScopeEntry:
    entry = ScopeEntry.objects.create(judge=judge, effect=effect, **terms)
    attest = {ScopeEntry: [entry.pk]}
    record(actor, "scope.entry_added", judge.workspace_id, entry, attest=attest, judge=judge.pk, effect=effect)
    return entry


def withdraw_entries(actor: Actor, entries: QuerySet[ScopeEntry]) -> None:
    for entry in entries.filter(withdrawn_at=None).select_related("judge").order_by("id"):
        _change(actor, "scope.entry_withdrawn", entry, withdrawn_at=timezone.now())


def set_exceptions(actor: Actor, entry: ScopeEntry, unless: list[Any]) -> None:
    _change(actor, "scope.exceptions_set", entry, unless=unless)


def _change(actor: Actor, action: str, entry: ScopeEntry, **values: Any) -> None:
    ScopeEntry.objects.filter(pk=entry.pk).update(**values)
    record(actor, action, entry.judge.workspace_id, entry, judge=entry.judge_id)
