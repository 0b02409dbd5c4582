"""One-time links that make an account, or give roles to one."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from judgegov.base.access.actions import add_user, close_invitations, set_roles
from judgegov.base.access.models import Invitation, Role, User, Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, can, require
from judgegov.base.access.tokens import digest_secret
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import NotFound, Refused

VALID_FOR = timedelta(days=7)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(closed_at=None, expires_at__gt=timezone.now()).order_by("-id")


def find_invitation(secret: str) -> Invitation:
    invitation = open_invitations().filter(digest=digest_secret(secret)).first()
    if invitation and _has_backing(invitation) and not _is_deactivated(invitation.email):
        return invitation
    raise NotFound("This link was used, withdrawn or has expired. Ask an admin for a new one.")


def _has_backing(invitation: Invitation) -> bool:
    """An admin's links are closed when they go, but one that was being made at that moment is missed."""
    maker = Actor(invitation.created_by, SYSTEM.channel)
    return invitation.workspace is None or can(maker, Ability.ADMINISTER, invitation.workspace)


def _is_deactivated(address: str) -> bool:
    """Whether the address is that of a deactivated account, and of no active one."""
    holders = User.objects.filter(Q(email__iexact=address) | Q(emailaddress__email__iexact=address))
    return bool(address) and set(holders.values_list("is_active", flat=True)) == {False}


@transaction.atomic
def invite(*, actor: Actor, workspace: Workspace, roles: Sequence[str], email: str = "") -> str:
    """The link, which is also mailed when there is an address and mail is set up."""
    require(actor, Ability.ADMINISTER, workspace)
    if email:
        try:
            validate_email(email)  # The account will carry it, so with a bad one nobody could use the link.
        except ValidationError:
            raise Refused(f"“{email}” is not an email address.", field="email") from None
    if _is_deactivated(email):
        raise Refused(f"The account of {email} is deactivated. A site admin can reactivate it.", field="email")
    secret = secrets.token_urlsafe(24)
    invitation = Invitation.objects.create(
        workspace=workspace,
        roles=[Role(role).value for role in roles],
        email=email,
        digest=digest_secret(secret),
        expires_at=timezone.now() + VALID_FOR,
        created_by=actor.user,
    )
    record(actor, "invitation.made", workspace, invitation, roles=invitation.roles)
    link = settings.SITE_URL + reverse("invitation", args=[secret])
    if email and settings.EMAIL_ENABLED:
        text = f"You are invited to {workspace.name} on judgegov. This link works once, for a week:\n\n{link}\n"
        transaction.on_commit(partial(send_mail, "An invitation to judgegov", text, None, [email], fail_silently=True))
    return link


@transaction.atomic
def withdraw_invitation(*, actor: Actor, workspace: Workspace, invitation_id: int) -> None:
    require(actor, Ability.ADMINISTER, workspace)
    if not close_invitations(actor, workspace.invitations.filter(pk=invitation_id)):
        raise NotFound("There is no such open invitation.")


@transaction.atomic
def accept_invitation(*, secret: str, user: User | None = None, username: str = "", password: str = "") -> User:
    """For a signed-in `user`, or for a new account."""
    invitation = find_invitation(secret)
    lock(Lock.CONFIGURATION, invitation.workspace_id or 0)  # Before the link's row, as a removal takes them.
    if not open_invitations().filter(pk=invitation.pk).update(closed_at=timezone.now()):
        raise NotFound("This link has just been used.")
    workspace = invitation.workspace
    if user is None or workspace is None:
        user = add_user(
            actor=SYSTEM, username=username, password=password, email=invitation.email, site_admin=workspace is None
        )
    if workspace:
        held = Actor(user, SYSTEM.channel).roles(workspace)
        set_roles(actor=SYSTEM, workspace=workspace, user=user, roles={*held, *invitation.roles})
    record(SYSTEM, "invitation.accepted", workspace, invitation, user=user.pk)
    return user
