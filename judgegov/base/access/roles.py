"""Who may do what. Pages, API routes, actions and list filters all ask here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from django.db.models.functions import Lower

from judgegov.base.access.models import Membership, Role, User, Workspace
from judgegov.base.composed import composed_once
from judgegov.base.errors import Forbidden, NotFound


class Ability(StrEnum):
    MEMBER = "member"
    RATE = "rate"
    ADJUDICATE = "adjudicate"
    READ = "read"
    READ_DECISIONS = "read_decisions"
    SEND_CASES = "send_cases"
    MANAGE = "manage"
    ADMINISTER = "administer"
    GOVERN = "govern"
    OWN_EVALUATION = "own_evaluation"
    OWN_RISK = "own_risk"


# Short names for the tables in `urls.py` files.
MEMBER, RATE, ADJUDICATE, READ = Ability.MEMBER, Ability.RATE, Ability.ADJUDICATE, Ability.READ
READ_DECISIONS, SEND_CASES, MANAGE = Ability.READ_DECISIONS, Ability.SEND_CASES, Ability.MANAGE
ADMINISTER, GOVERN = Ability.ADMINISTER, Ability.GOVERN
OWN_EVALUATION, OWN_RISK = Ability.OWN_EVALUATION, Ability.OWN_RISK

OWNERS = frozenset({Role.EVALUATION_OWNER, Role.RISK_OWNER})
MANAGERS = OWNERS | {Role.ADMIN}

ROLES_FOR: dict[Ability, frozenset[Role]] = {
    Ability.MEMBER: frozenset(Role),
    Ability.RATE: frozenset({Role.REVIEWER}),
    Ability.ADJUDICATE: frozenset({Role.ADJUDICATOR}),
    Ability.READ: MANAGERS | {Role.AUDITOR},
    Ability.READ_DECISIONS: MANAGERS | {Role.AUDITOR, Role.PIPELINE},
    Ability.SEND_CASES: MANAGERS | {Role.PIPELINE},
    Ability.MANAGE: MANAGERS,
    Ability.ADMINISTER: frozenset({Role.ADMIN}),
    Ability.GOVERN: OWNERS,
    Ability.OWN_EVALUATION: frozenset({Role.EVALUATION_OWNER}),
    Ability.OWN_RISK: frozenset({Role.RISK_OWNER}),
}
# Labels come from people, so the command line and the worker may do everything but these.
_PERSONAL = {Ability.RATE, Ability.ADJUDICATE}


class Channel(StrEnum):
    BROWSER = "browser"
    TOKEN = "token"
    COMMAND = "command"
    SYSTEM = "system"


@dataclass(frozen=True)
class Actor:
    """Who acts, and how they came in. It lives for one request, so it may remember their roles."""

    user: User | None
    channel: Channel
    recently_authenticated: bool = False
    shut_out_of: frozenset[int] = frozenset()  # Workspaces where the token that they came with was ended.
    _roles: dict[int, frozenset[str]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None

    @property
    def person(self) -> User:
        if self.user is None:
            raise Forbidden("Only a signed-in person can do this.")
        return self.user

    def roles(self, workspace: Workspace) -> frozenset[str]:
        if self.user is None or not self.user.is_active or workspace.pk in self.shut_out_of:
            return frozenset()
        if workspace.pk not in self._roles:
            held = Membership.objects.filter(user=self.user, content_object=workspace)
            self._roles[workspace.pk] = frozenset(held.values_list("permission__codename", flat=True))
        return self._roles[workspace.pk]

    def forget_roles(self) -> None:
        self._roles.clear()


OPERATOR = Actor(None, Channel.COMMAND)
SYSTEM = Actor(None, Channel.SYSTEM)


def can(actor: Actor, ability: Ability, workspace: Workspace) -> bool:
    if actor.user is None:
        return ability not in _PERSONAL
    return not ROLES_FOR[ability].isdisjoint(actor.roles(workspace))


def require(actor: Actor, ability: Ability, workspace: Workspace) -> None:
    if can(actor, ability, workspace):
        return
    if actor.user and not actor.roles(workspace):
        raise NotFound(f"There is no workspace “{workspace.slug}”.")
    needed = " or ".join(sorted(role.label.lower() for role in ROLES_FOR[ability]))
    raise Forbidden(f"This needs the role {needed} in {workspace.name}.")


def require_signer(actor: Actor, ability: Ability, workspace: Workspace) -> User:
    """A signature needs the role, a browser, and a password or code entered in the last few minutes."""
    require(actor, ability, workspace)
    if actor.channel != Channel.BROWSER:
        raise Forbidden("Signatures are given in the browser, not by token or command.")
    if not actor.recently_authenticated:
        raise Forbidden("Confirm who you are before you sign.")
    return actor.person


def require_site_admin(actor: Actor) -> None:
    if actor.user and not (actor.user.is_active and actor.user.is_superuser):
        raise Forbidden("Only a site admin can do this.")


def workspaces_for(actor: Actor, ability: Ability = Ability.MEMBER) -> QuerySet[Workspace]:
    if actor.user is None:
        return Workspace.objects.order_by(Lower("name"))
    held = _memberships(ROLES_FOR[ability]).filter(user=actor.user).exclude(content_object__in=actor.shut_out_of)
    return Workspace.objects.filter(pk__in=held.values("content_object")).order_by(Lower("name"))


@composed_once
def _with_roles(user_id: int | None, slug: str) -> QuerySet[Any]:
    held = Membership.objects.filter(content_object=OuterRef("pk"), user=user_id).values("permission__codename")
    return Workspace.objects.filter(slug=slug).annotate(held=ArraySubquery(held))


def get_workspace(actor: Actor, slug: str, ability: Ability = Ability.MEMBER) -> Workspace:
    """Fetch and authorise. To an outsider the workspace does not exist."""
    workspace = next(iter(_with_roles(actor.user_id, slug)), None)
    if workspace is None:
        raise NotFound(f"There is no workspace “{slug}”.")
    if actor.user:
        actor._roles[workspace.pk] = frozenset(workspace.held)
    require(actor, ability, workspace)
    return workspace


def people_who_can(ability: Ability, workspace: Workspace) -> QuerySet[User]:
    held = _memberships(ROLES_FOR[ability]).filter(content_object=workspace)
    return User.objects.filter(pk__in=held.values("user")).order_by("username")


def _memberships(roles: Iterable[Role]) -> QuerySet[Membership]:
    return Membership.objects.filter(permission__codename__in=list(roles), user__is_active=True)
