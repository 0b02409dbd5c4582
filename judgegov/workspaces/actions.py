"""Make a workspace, and change its people, which also frees the seats they hold."""

from collections.abc import Collection, Iterable, Mapping

from django.db import transaction
from django.utils import timezone

from judgegov.base.access.accounts import set_active
from judgegov.base.access.actions import add_workspace, set_roles
from judgegov.base.access.models import Role, User, Workspace
from judgegov.base.access.roles import Ability, Actor
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused
from judgegov.base.policies.actions import revise
from review.authority.gate import appoint_first_judge, trust_provisionally
from review.criteria.models import CriteriaVersion
from review.criteria.starters import starter_table
from review.criteria.table import Table
from review.judges.actions import register_judge
from review.judges.queries import live_judge
from review.labels.models import Seat
from review.labels.seats import take_seats_from
from review.routing.policy import RoutingPolicy
from review.teams.actions import Assignment, assign


@transaction.atomic
def create_workspace(
    *,
    actor: Actor,
    slug: str,
    kind: str,
    judge: str = "",
    judge_for: Mapping[str, str] | None = None,
    provisional: bool = False,
    name: str = "",
    table: Table | None = None,
    starter: str = "",
    policy: RoutingPolicy | None = None,
    own_roles: Iterable[str] = (),
    is_demo: bool = False,
) -> Workspace:
    """A workspace that is ready for cases. `judge` names a recorded judge, which goes live.

    `judge_for` names one for each of some criteria instead, and they go live as a team.
    """
    if table and starter not in ("", "general"):
        raise Refused("Choose starter criteria or give a table of your own, not both.", field="starter")
    table = table or starter_table(starter or "general", kind)
    if judge and judge_for:
        raise Refused("Name one judge for everything, or one for each criterion, not both.", field="judge")
    if judge_for and len(set(judge_for.values())) < len(judge_for):
        raise Refused("Name another judge for each criterion. One that scores several is the judge for everything.")
    if provisional and not (judge or judge_for):
        raise Refused("Name the judge that is to be trusted provisionally.", field="judge")
    workspace = add_workspace(actor=actor, slug=slug, kind=kind, name=name, is_demo=is_demo)
    if actor.user:
        set_roles(actor=actor, workspace=workspace, user=actor.user, roles={Role.ADMIN, *own_roles})
    criteria = CriteriaVersion.objects.create(
        workspace=workspace,
        number=1,
        document=table.model_dump(mode="json"),
        created_by=actor.user,
        published_at=timezone.now(),
    )
    record(actor, "criteria.published", workspace, criteria, number=1)
    revise(actor=actor, workspace=workspace, policy=policy or RoutingPolicy())
    if judge:
        appoint_first_judge(actor=actor, judge=register_judge(actor=actor, workspace=workspace, name=judge))
    if judge_for:
        seats = [Assignment(judge=name, criterion=key) for key, name in judge_for.items()]
        assign(actor=actor, workspace=workspace, assignments=seats)
    if provisional and (first := live_judge(workspace)):
        # Whoever makes a workspace chooses its owners, so the decision is theirs too.
        trust_provisionally(actor=actor, judge=first, ability=Ability.MANAGE)
    return workspace


# Changes to people that also free the seats they hold.


@transaction.atomic
def change_roles(*, actor: Actor, workspace: Workspace, user: User, roles: Collection[str]) -> None:
    set_roles(actor=actor, workspace=workspace, user=user, roles=roles)
    if Role.REVIEWER not in roles:
        take_seats_from(user, Seat.objects.filter(workspace=workspace))


@transaction.atomic
def change_active(*, actor: Actor, user: User, active: bool) -> None:
    set_active(actor=actor, user=user, active=active)
    if not active:
        take_seats_from(user, Seat.objects.all())
