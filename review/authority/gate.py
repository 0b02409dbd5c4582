"""The one gate. Every grant and every certified slice is given here, and only on grounds that pass the same tests.

A road has tests of its own, such as a calibration's thresholds or a certificate's error limit. Whatever the road,
the judge must also be shown to catch failures, pass no more of them than the limit allows, and have no objection
standing against it. The one way round the evidence is an owner's recorded decision to trust a first judge.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from calibration.stats.false_passes import FEWEST_CAUGHT, Crosstab, catches_failures, false_passes
from calibration.stats.gates import Check, Result
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict
from judgegov.base.policies.queries import current
from review.authority.grounds import Grounds
from review.authority.policy import PromotionPolicy
from review.authority.state import DEFAULT_IMPACTS, Authority, critical_members, objections, overlooked
from review.cases.slices import Slice
from review.judges.actions import seat
from review.judges.authority_models import Grant, ScopeEntry
from review.judges.models import Judge, JudgeState
from review.judges.queries import has_spoken, model_changed, other_model

PROVISIONAL_ERROR_LIMIT = 0.20
GRANT_DAYS = {Grant.Kind.PROVISIONAL: 30, Grant.Kind.ACTIVE: 90, Grant.Kind.FALLBACK: 30}


# The tests.


def examine(judge: Judge, grounds: Grounds) -> list[Check]:
    """Under today's limit. Pairs have no false passes, so only the first check applies to them."""
    workspace = judge.workspace
    checks = [catches_failures(grounds.labels, pairwise=workspace.is_pairwise)]
    if workspace.is_pairwise:
        return checks
    limit = current(workspace, PromotionPolicy).max_fpr
    checks += [false_passes(each.missed, each.failures, limit).of(each.where) for each in grounds.samples]
    # A team's good average must not hide one judge that passes everything.
    for key, member in critical_members(judge).items() if grounds.samples else ():
        own, about = grounds.members.get(key) or Grounds(labels=Crosstab()), f"{key}, judged by {member}"
        checks.append(catches_failures(own.labels).of(about))
        checks += [false_passes(x.missed, x.failures, limit).of(f"{x.where} on {about}") for x in own.samples]
    return checks


def explain(check: Check) -> str:
    """One of the gate's checks, in a sentence or two."""
    name, _, where = check.name.partition(":")
    if name == "false_passes":
        if not check.n:
            return f"People failed no case in {where}."
        seen = f"It passed {check.count:,} of the {check.n:,} cases that people failed in {where}"
        return f"{seen}, {'within' if check.result == Result.PASS else 'over'} the limit of {check.limit * 100:.3g}%."
    seen = f"It caught {check.count:,} of the {check.n:,} failures that people have found{where and ' on ' + where}."
    if not check.n:
        seen = f"People have found no failure{where and ' on ' + where} for it to catch yet."
    if name == "picks_winners":
        seen = f"It picked people's winner in {check.count:,} of {check.n:,} pairs."
    if check.result == Result.PASS:
        return f"{seen} That is more than chance would."
    if (check.count or 0) < FEWEST_CAUGHT:
        return f"{seen} It takes {FEWEST_CAUGHT} to show that it can."
    return f"{seen} So far that could be chance."


def obstacles(judge: Judge, kind: str, grounds: Grounds | None) -> list[str]:
    """Everything that keeps the gate shut. Without grounds, only a provisional grant gets through."""
    found = objections(judge, kind)
    if JudgeState.objects.filter(judge=judge, mode=JudgeState.Mode.RETIRED).exists():
        found.append(f"{judge} is retired.")
    # A suspended member's words count for nothing already, and must not hold up the restart of another.
    suspended = Authority(judge.workspace).suspended_criteria
    speaking = [member for key, member in critical_members(judge).items() if key not in suspended]
    found += [model_changed(each, model) for each in (judge, *speaking) if (model := other_model(each))]
    found += [f"{key} is critical now, and {judge} has no judge for it as such." for key in overlooked(judge)]
    if grounds:
        found += [explain(check) for check in examine(judge, grounds) if check.result != Result.PASS]
    elif kind != Grant.Kind.PROVISIONAL:
        found.append(f"There is no evidence on record that {judge} catches failures.")
    return found


def require_open(judge: Judge, kind: str, grounds: Grounds | None) -> None:
    if found := obstacles(judge, kind, grounds):
        raise Conflict(f"{judge} may not decide alone. {found[0]}", details=found[1:])


# What is given. Each holds the workspace's authority lock, which deciding takes shared.


@transaction.atomic
def admit(
    *,
    actor: Actor,
    judge: Judge,
    road: Grant.Road,
    kind: Grant.Kind,
    grounds: Grounds | None,
    error_limit: float,
    scope: tuple[Sequence[str], Sequence[str]] | None = None,
    expires_at: datetime | None = None,
) -> Grant:
    """Replace the workspace's grant. `scope` is its impacts and domains, by default those of the last one."""
    workspace = judge.workspace
    lock(Lock.AUTHORITY, workspace.pk)
    authority = Authority(workspace)
    if kind != Grant.Kind.FALLBACK and authority.suspension:
        raise Conflict("Deciding alone is suspended in this workspace; only a restart gives it back.")
    require_open(judge, kind, grounds)
    before = authority.last_own_grant
    impacts, domains = scope or ((before.impacts, before.domains) if before else (DEFAULT_IMPACTS, ()))
    if authority.unrevoked_grant:
        end_grant(actor, authority.unrevoked_grant, "replaced")
    grant = Grant.objects.create(
        workspace=workspace,
        judge=judge,
        kind=kind,
        road=road,
        grounds=grounds and grounds.model_dump(mode="json"),
        impacts=list(impacts),
        domains=list(domains),
        error_limit=error_limit,
        expires_at=expires_at or timezone.now() + timedelta(days=GRANT_DAYS[kind]),
    )
    facts: dict[str, Any] = {"judge": judge.pk, "kind": kind, "road": road, "expires_at": grant.expires_at}
    facts["misses"] = [[each.missed, each.failures] for each in grounds.samples] if grounds else None
    record(actor, "grant.issued", workspace, grant, attest={Grant: [grant.pk]}, **facts)
    return grant


def admit_slice(actor: Actor, judge: Judge, slice_: Slice, grounds: Grounds | None, **terms: Any) -> ScopeEntry:
    """Add a certified slice to the judge's scope. `terms` are its impacts, rules and expiry."""
    require_open(judge, Grant.Kind.CERTIFIED, grounds)
    return add_entry(actor, judge, ScopeEntry.Effect.ALLOW, slice=dict(slice_), **terms)


def spare(actor: Actor, closed: ScopeEntry, certified: list[Slice]) -> None:
    """Open a closed slice where it overlaps these. The scope honours only those that `admit_slice` let in."""
    ScopeEntry.objects.filter(pk=closed.pk).update(unless=certified)
    record(actor, "scope.exceptions_set", closed.judge.workspace_id, closed, judge=closed.judge_id)


def add_entry(actor: Actor, judge: Judge, effect: ScopeEntry.Effect, **terms: Any) -> ScopeEntry:
    entry = ScopeEntry.objects.create(judge=judge, effect=effect, **terms)
    attest = {ScopeEntry: [entry.pk]}
    record(actor, "scope.entry_added", judge.workspace_id, entry, attest=attest, judge=judge.pk, effect=effect)
    return entry


def end_grant(actor: Actor, grant: Grant, cause: str) -> None:
    grant.revoked_at, grant.revoked_for = timezone.now(), cause
    grant.save(update_fields=["revoked_at", "revoked_for"])
    record(actor, "grant.revoked", grant.workspace_id, grant, judge=grant.judge_id, cause=cause)


def grounds_of(stored: dict[str, Any] | None) -> Grounds | None:
    return Grounds.model_validate(stored) if stored else None


# A workspace's first judge.


def may_appoint(workspace: Workspace) -> bool:
    """A live judge that has never decided, as when its name was mistyped, is no baseline that another must beat."""
    authority = Authority(workspace)
    if authority.live is None:
        return True
    return not (authority.last_suspension() or (authority.newest_grant and has_spoken(authority.live)))


@transaction.atomic
def appoint_first_judge(*, actor: Actor, judge: Judge) -> None:
    """It becomes the live judge, and decides nothing until there is evidence for it."""
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    authority = Authority(workspace)
    if judge == authority.live or not may_appoint(workspace):
        raise Conflict("This workspace has a live judge. Another takes its place through a switch of judges.")
    if authority.unrevoked_grant:
        end_grant(actor, authority.unrevoked_grant, "judge_replaced")
    seat(actor, judge, authority.live)
    record(actor, "judge.appointed", workspace, judge)


def may_trust_provisionally(judge: Judge) -> bool:
    """Once, for a first judge: it is no way round a suspension, a lapse or a failed test."""
    authority = Authority(judge.workspace)
    earlier = judge.workspace.grants.exclude(kind=Grant.Kind.CERTIFIED)
    return judge == authority.live and not earlier.exists() and not authority.last_suspension()


@transaction.atomic
def trust_provisionally(*, actor: Actor, judge: Judge, ability: Ability = Ability.GOVERN) -> Grant:
    """An owner's decision to let the first judge decide for 30 days with no evidence."""
    require(actor, ability, judge.workspace)
    lock(Lock.AUTHORITY, judge.workspace_id)
    if not may_trust_provisionally(judge):
        raise Conflict("Only a workspace's first live judge can be trusted provisionally, and only once.")
    record(actor, "judge.trusted_provisionally", judge.workspace, judge)
    terms: dict[str, Any] = {"kind": Grant.Kind.PROVISIONAL, "error_limit": PROVISIONAL_ERROR_LIMIT}
    return admit(actor=actor, judge=judge, road=Grant.Road.OWNER, grounds=None, **terms)
