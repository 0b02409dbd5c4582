"""Change which judges make up the live team. A team never changes, so each change makes a new one."""

from collections.abc import Mapping
from itertools import count

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, can
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from review.authority.gate import admit, end_grant, grounds_of, require_open
from review.authority.grounds import Grounds
from review.authority.state import Authority
from review.authority.stops import withdraw_fallback
from review.criteria.queries import current_criteria
from review.judges.actions import register_judge, seat
from review.judges.authority_models import Grant
from review.judges.models import Judge
from review.judges.storing import hold_off


def new_team(actor: Actor, workspace: Workspace, members: Mapping[str, Judge], continues: Judge | None = None) -> Judge:
    """In shadow. One that `continues` another keeps its evidence, its certificates and its criteria.

    It has judged no earlier case yet. One that continues another judges those only when that is needed.
    """
    if not continues:
        hold_off([source for each in members.values() for source in each.sources])
    taken = set(workspace.judges.values_list("name", flat=True))
    name = next(name for number in count(1) if (name := f"team-v{number}") not in taken)
    settings = {"members": {key: each.pk for key, each in members.items()}}
    return register_judge(
        actor=actor,
        workspace=workspace,
        name=name,
        kind=Judge.TEAM,
        parts=[each.pk for each in members.values()],
        settings=settings | ({"continues": continues.line} if continues else {}),
        shaped_by={case for each in members.values() for case in each.shaped_by},
        criteria=continues.criteria if continues else current_criteria(workspace),
        catches_up=False,  # It is seated under locks that posts wait for.
    )


def start_afresh(actor: Actor, team: Judge) -> None:
    """Nothing is known of a team with other members, so it earns its authority anew, unless an owner trusts it."""
    lock(Lock.AUTHORITY, team.workspace_id)
    authority = Authority(team.workspace)
    before, grant = authority.live, authority.unrevoked_grant
    seat(actor, team, before)
    withdraw_fallback(actor, team)
    record(actor, "judge.appointed", team.workspace, team)
    if grant is None or grant.kind == Grant.Kind.FALLBACK:
        return
    if grant.road == Grant.Road.OWNER and can(actor, Ability.GOVERN, team.workspace):
        _carry_over(actor, grant, team, Grant.Road.OWNER, None)
    else:
        end_grant(actor, grant, "team_changed")


def switch_member(actor: Actor, member: Judge, road: Grant.Road, grounds: Grounds | None) -> None:
    """Put a proven judge in its criterion's seat. The team keeps what authority it has, and the others are not asked.

    Callers hold the authority lock.
    """
    authority, key = Authority(member.workspace), member.state.criterion
    before, grant = authority.live, authority.grant
    assert before is not None
    if grounds:
        require_open(member, Grant.Kind.ACTIVE, grounds)
    team = new_team(SYSTEM, member.workspace, before.members | {key: member}, continues=before)
    seat(actor, team, before)
    if grant is None or grant.judge != before:
        return
    own = grounds_of(grant.grounds)
    if own and grounds is None:
        end_grant(actor, grant, "team_changed")
    else:
        _carry_over(actor, grant, team, road, own and grounds and own.with_member(key, grounds))


def _carry_over(actor: Actor, grant: Grant, team: Judge, road: Grant.Road, grounds: Grounds | None) -> None:
    admit(
        actor=actor,
        judge=team,
        road=road,
        kind=Grant.Kind(grant.kind),
        grounds=grounds,
        error_limit=grant.error_limit,
        expires_at=grant.expires_at,
    )
