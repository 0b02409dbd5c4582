import re
from collections.abc import Iterable

from allauth.account.models import EmailAddress
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from guardian.shortcuts import assign_perm, remove_perm

from judgegov.base import journal
from judgegov.base.access.models import Invitation, Membership, Role, User, Workspace
from judgegov.base.access.roles import Ability, Actor, people_who_can, require, require_site_admin
from judgegov.base.access.tokens import end_tokens, working_tokens
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, NotFound, Refused


@transaction.atomic
def add_workspace(*, actor: Actor, slug: str, kind: str, name: str = "", is_demo: bool = False) -> Workspace:
    """The bare row; `judgegov.workspaces.actions.create_workspace` also gives it criteria, a policy and a judge."""
    require_site_admin(actor)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", slug):
        raise Refused("A workspace's short name has up to 60 letters, digits, hyphens and underscores.", field="slug")
    lock(Lock.CONFIGURATION)
    if Workspace.objects.filter(slug__iexact=slug).exists():
        raise Conflict(f"A workspace “{slug}” already exists.", field="slug")
    workspace = Workspace.objects.create(slug=slug, name=name or slug, kind=kind, is_demo=is_demo)
    record(actor, "workspace.created", workspace, workspace, kind=kind)
    return workspace


@transaction.atomic
def add_user(*, actor: Actor, username: str, password: str | None, email: str = "", site_admin: bool = False) -> User:
    """An account with no roles. Callers establish the right to make one: an invitation, or being an admin."""
    lock(Lock.CONFIGURATION)
    if User.objects.filter(username__iexact=username).exists():
        raise Conflict(f"The name “{username}” is taken.", field="username")
    user = User(username=username, email=email, is_superuser=site_admin)
    user.set_password(password)
    try:
        user.clean_fields()
    except ValidationError as error:
        raise Refused(" ".join(error.messages), field="username") from error
    user.save()
    record(actor, "user.created", None, user, site_admin=site_admin)
    return user


def find_user(username: str) -> User:
    if user := User.objects.filter(username__iexact=username).first():
        return user
    raise NotFound(f"There is no user “{username}”.", field="username")


@transaction.atomic
def set_roles(
    *, actor: Actor, workspace: Workspace, user: User, roles: Iterable[str], may_orphan: bool = False
) -> None:
    """Replace a person's roles; none removes them from the workspace. A site admin may do so in any workspace.

    The last admin stays one, unless `may_orphan`.
    """
    if not (actor.user and actor.user.is_superuser):
        require(actor, Ability.ADMINISTER, workspace)
    lock(Lock.CONFIGURATION, workspace.pk)
    memberships = Membership.objects.filter(user=user, content_object=workspace)
    held, wanted = set(memberships.values_list("permission__codename", flat=True)), {Role(role) for role in roles}
    if held == wanted:
        return
    other_admins = people_who_can(Ability.ADMINISTER, workspace).exclude(pk=user.pk)
    if Role.ADMIN in held - wanted and not (may_orphan or other_admins.exists()):
        raise Refused(f"{user.username} is the only admin. Make someone else an admin first.")
    for role in wanted - held:
        assign_perm(role.value, user, workspace)
    for name in held - wanted:
        remove_perm(name, user, workspace)
    actor.forget_roles()
    record(actor, "member.roles_set", workspace, user, roles=sorted(wanted), before=sorted(held))
    if held - wanted:
        note_lost_access(user, workspace.slug, held - wanted)
    invitations = workspace.invitations.all()
    if Role.ADMIN not in wanted:
        close_invitations(actor, invitations.filter(created_by=user))
    if not wanted:
        end_tokens(actor, workspace, working_tokens(workspace, user))
        close_invitations(actor, invitations.filter(addressed_to(user)))


def note_lost_access(user: User, workspace: str = "", roles: Iterable[str] = ()) -> None:
    who = {"user": user.pk, "joined_at": user.date_joined, "ended_at": timezone.now()}
    journal.append([journal.AccessEntry.model_validate({**who, "workspace": workspace, "roles": roles})])


def addressed_to(user: User) -> Q:
    """A filter for invitations sent to any of the person's addresses."""
    addresses = {user.email, *EmailAddress.objects.filter(user=user).values_list("email", flat=True)} - {""}
    return Q(Q(pk__in=[]), *(Q(email__iexact=address) for address in addresses), _connector=Q.OR)


def close_invitations(actor: Actor, invitations: QuerySet[Invitation]) -> int:
    """Withdraw those that are open, and say how many there were."""
    now = timezone.now()
    closing = list(invitations.filter(closed_at=None, expires_at__gt=now).select_for_update())
    for invitation in closing:
        invitation.closed_at = now
        invitation.save(update_fields=["closed_at"])
        record(actor, "invitation.withdrawn", invitation.workspace_id, invitation=invitation.pk)
    return len(closing)
