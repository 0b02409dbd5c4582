"""Who may decide what, why, and until when. Routing, pages and reports all read it here.

A workspace has one live judge and at most one grant. The grant's holder may decide the cases in its scope until the
grant expires. A suspension takes the grant away, and until a restart only a fallback judge can hold one.

The live judge may be a team, with a member for each criterion. The team holds the grant. Suspending a member leaves
it in place, but on a critical criterion the team approves nothing until that member's restart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.cases.slices import Slice, Traits
from review.criteria.queries import current_criteria
from review.judges.authority_models import Fallback, Grant, Objection, ScopeEntry, Suspension
from review.judges.models import Judge
from review.judges.queries import Silence, live_judge, silence_of

DEFAULT_IMPACTS = ("low", "medium")


@dataclass(frozen=True)
class Scope:
    """What a grant covers. The default covers nothing."""

    impacts: Sequence[str] = ()
    domains: Sequence[str] = ()
    allowed: Sequence[tuple[Slice, Sequence[str]]] = ()  # Each with the impacts that it adds.
    closed: Sequence[tuple[Slice, Sequence[Slice]]] = ()  # Each with the slices that it spares.
    approves: bool = True  # Not while a critical criterion's judge is suspended.
    untested: Sequence[Mapping[str, str]] = ()  # Filters for the cases that the certificates' audits left out.

    def without_certificates(self) -> "Scope":
        return replace(self, allowed=(), closed=[(slice_, ()) for slice_, _ in self.closed])

    def is_empty(self, verdict: str | None = None) -> bool:
        """Whether the judge may decide nothing at all, or nothing with this verdict."""
        return not self.impacts and not any(
            verdict in (None, slice_.get("verdict", verdict)) for slice_, _ in self.allowed
        )

    def covers(self, traits: Traits, *, certified_only: bool) -> bool:
        if traits.verdict == "pass" and not self.approves:
            return False
        for slice_, spared in self.closed:
            if traits.within(slice_) and not any(map(traits.within, spared)):
                return False
        for slice_, impacts in self.allowed:
            if traits.impact in impacts and traits.within(slice_):
                return True
        in_domain = not self.domains or traits.domain in self.domains
        return not certified_only and in_domain and traits.impact in self.impacts


class Authority:
    """Each fact is read once, when it is first asked for. So make a new one after taking the lock, or a change."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    # Who.

    @cached_property
    def live(self) -> Judge | None:
        return live_judge(self.workspace)

    @property
    def judge(self) -> Judge | None:
        """Whose verdicts routing reads: the grant's holder, who may be the fallback, or else the live judge."""
        return self.grant.judge if self.grant else self.live

    @property
    def members(self) -> dict[str, Judge]:
        """The live team's judges, by criterion."""
        return self.live.members if self.live else {}

    def incumbent(self, judge: Judge) -> Judge | None:
        """Who sits where this judge would: its criterion's judge in the team, or else the live judge."""
        return self.members.get(judge.criterion) if judge.criterion else self.live

    @cached_property
    def fallback(self) -> Fallback | None:
        return Fallback.objects.filter(workspace=self.workspace).select_related("judge", "approved_by").first()

    @cached_property
    def silence(self) -> Silence | None:
        return silence_of(self.live) if self.live else None

    # Until when. A grant's `road` and `grounds` say why.

    @cached_property
    def newest_grant(self) -> Grant | None:
        return next(iter(_newest_grant(self.workspace)), None)

    @property
    def unrevoked_grant(self) -> Grant | None:
        """It may have lapsed."""
        grant = self.newest_grant
        return grant if grant and not grant.revoked_at else None

    @cached_property
    def grant(self) -> Grant | None:
        """The one in force."""
        grant = self.unrevoked_grant
        return grant if grant and grant.expires_at > timezone.now() else None

    def held_by(self, judge: Judge) -> Grant | None:
        """Its grant or its team's, lapsed or not."""
        grant = self.unrevoked_grant
        return grant if grant and judge in (grant.judge, *grant.judge.members.values()) else None

    @cached_property
    def last_own_grant(self) -> Grant | None:
        """The last that a live judge held, in force or not."""
        own = self.workspace.grants.exclude(kind=Grant.Kind.FALLBACK)
        return own.select_related("judge__state").order_by("id").last()

    @cached_property
    def _suspensions(self) -> list[Suspension]:
        """Newest first."""
        return _suspensions(self.workspace)

    def last_suspension(self, criterion: str = "") -> Suspension | None:
        """Of the workspace, or of that criterion's judge, whichever came last."""
        return next((each for each in self._suspensions if each.criterion in ("", criterion)), None)

    @property
    def suspension(self) -> Suspension | None:
        """The workspace's, if one is open."""
        return next((each for each in self._suspensions if not (each.lifted_at or each.criterion)), None)

    @property
    def suspended_criteria(self) -> dict[str, Suspension]:
        return {each.criterion: each for each in reversed(self._suspensions) if each.criterion and not each.lifted_at}

    @property
    def relies_from(self) -> datetime | None:
        """Whether to rely on verdicts from before a restart, or a member's suspension, is for an owner to say."""
        moments = (each.lifted_at or (each.criterion and each.created_at) for each in self._suspensions)
        return max((moment for moment in moments if isinstance(moment, datetime)), default=None)

    @property
    def state(self) -> str:
        """`provisional`, `active`, `suspended` (also with a fallback, or a critical member alone) or `none`."""
        if self.suspension or any(each.stops_approvals for each in self.suspended_criteria.values()):
            return "suspended"
        return self.grant.standing if self.grant else "none"

    @cached_property
    def why_no_grant(self) -> str:
        """Why the live judge holds none in force, and what would give it one."""
        if self.suspension:
            return "Deciding alone is suspended, and only a restart gives it back."
        if (judge := self.live) is None:
            return "No judge is live."
        if failed := objections(judge, Grant.Kind.ACTIVE):
            return f"{failed[0]} It may not decide alone until it passes that test."
        if was_active(judge):
            return f"{judge} no longer has the right to decide alone. A clean regression audit renews it."
        past = (
            f"{judge} {'no longer has' if judge.grants.exists() else 'has not yet earned'} the right to decide alone."
        )
        return f"{past} Clean reviews earn it, and so does meeting the thresholds on a representative gold set."

    # What.

    def scope(self, rules: str) -> Scope:
        """A certified slice counts only under the rules that it was certified with. A closed one binds every judge."""
        if (grant := self.grant) is None:
            return Scope()
        entries = _binding(grant.workspace_id, grant.judge.line, timezone.now())
        allowed = [each for each in entries if each.effect == ScopeEntry.Effect.ALLOW and each.rules in ("", rules)]
        closed = [each for each in entries if each.effect == ScopeEntry.Effect.CLOSE]
        certified = [each.slice for each in allowed]
        return Scope(
            () if grant.kind == Grant.Kind.CERTIFIED else grant.impacts,
            grant.domains,
            [(each.slice, each.impacts) for each in allowed],
            [(each.slice, [spared for spared in each.unless if spared in certified]) for each in closed],
            approves=not any(each.stops_approvals for each in self.suspended_criteria.values()),
            untested=[conditions for each in allowed for conditions in each.untested],
        )


def was_active(judge: Judge) -> bool:
    """Such a judge is renewed by regression audits, and no longer by calibrations or certificates."""
    return Grant.objects.filter(judge__in=judge.line, kind=Grant.Kind.ACTIVE).exists()


def critical_members(judge: Judge) -> dict[str, Judge]:
    """A team is no better than any of these."""
    return {key: member for key, member in judge.members.items() if judge.table.by_key[key].critical}


def overlooked(judge: Judge) -> list[str]:
    """The criteria that are critical today, and were not when this team was formed."""
    if not judge.members:
        return []
    held = {each.key for each in judge.table.critical}
    return [each.key for each in current_criteria(judge.workspace).table.critical if each.key not in held]


def objections(judge: Judge, kind: str, *, apart_from: str = "") -> list[str]:
    """The tests that it failed and has not passed since. A failure on few cases bars only trust without evidence."""
    concerned = [judge, *critical_members(judge).values()]
    standing = (
        Objection.objects.filter(judge__in=concerned, answered_at=None).exclude(subject=apart_from).order_by("id")
    )
    standing = standing if kind == Grant.Kind.PROVISIONAL else standing.filter(is_firm=True)
    return [each.explanation for each in standing]


# These are asked for every posted case.


@composed_once
def _newest_grant(workspace: Workspace) -> QuerySet[Grant]:
    return Grant.objects.filter(workspace=workspace).select_related("judge__state").order_by("-id")[:1]


@composed_once
def _suspensions(workspace: Workspace) -> QuerySet[Suspension]:
    return Suspension.objects.filter(workspace=workspace).order_by("-id")


@composed_once
def _binding(workspace_id: int, judge_ids: Sequence[int], now: datetime) -> QuerySet[ScopeEntry]:
    entries = ScopeEntry.objects.filter(any_of("judge", judge_ids) | Q(effect=ScopeEntry.Effect.CLOSE))
    return entries.filter(Q(expires_at=None) | Q(expires_at__gt=now), judge__workspace=workspace_id, withdrawn_at=None)
