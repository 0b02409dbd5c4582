"""After a restore, take away again the authority that was taken away since the backup."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.journal import Entry, FallbackEntry, StopEntry
from review.authority.stops import revoke_grant, suspend, withdraw_fallback
from review.judges.authority_models import Fallback, Grant, ScopeEntry, Suspension
from review.judges.models import Judge


@transaction.atomic
def stop_again(entries: Collection[Entry]) -> list[str]:
    """Suspend wherever the journal has a stop that the backup lacks. Returns those workspaces."""
    for entry in (each for each in entries if isinstance(each, FallbackEntry)):
        for fallback in Fallback.objects.filter(workspace__slug=entry.workspace, approved_at__lte=entry.withdrawn_at):
            withdraw_fallback(SYSTEM, fallback.judge)
    stops = sorted((each.stopped_at, each.workspace) for each in entries if isinstance(each, StopEntry))
    suspended = []
    for slug, at in {slug: at for at, slug in stops}.items():
        judge = Judge.objects.filter(workspace__slug=slug, created_at__lte=at).live()
        if judge and not _has_stop_since(judge.workspace, at):
            why = f"On {at:%d %b %Y}, after the backup that was restored, a judge lost authority or a slice closed."
            suspend(actor=SYSTEM, judge=judge, cause=Suspension.Cause.RESTORED, explanation=why)
            # Nothing says whom the stop was about, so the fallback judge doesn't decide either.
            revoke_grant(actor=SYSTEM, workspace=judge.workspace, cause=Suspension.Cause.RESTORED)
            suspended.append(slug)
    return suspended


def _has_stop_since(workspace: Workspace, at: datetime) -> bool:
    narrowed = Q(effect=ScopeEntry.Effect.CLOSE, created_at__gte=at) | Q(withdrawn_at__gte=at)
    entries = ScopeEntry.objects.filter(narrowed, judge__workspace=workspace)
    revoked = Grant.objects.filter(workspace=workspace, revoked_at__gte=at)
    return entries.exists() or revoked.exists() or workspace.suspensions.filter(created_at__gte=at).exists()
