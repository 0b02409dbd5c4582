"""What admins do to accounts."""

import secrets
from datetime import timedelta

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from judgegov.base.access.actions import add_user, addressed_to, close_invitations, note_lost_access, set_roles
from judgegov.base.access.models import Invitation, Role, Token, User, Workspace
from judgegov.base.access.roles import Ability, Actor, require, require_site_admin, workspaces_for
from judgegov.base.access.tokens import digest_secret, end_tokens, issue_token, note_ended, working_tokens
from judgegov.base.audit.actions import record
from judgegov.base.errors import Forbidden, NotFound, Refused


@transaction.atomic
def set_active(*, actor: Actor, user: User, active: bool) -> None:
    """Deactivating ends the account's sessions, tokens and links for good. Its roles and ratings stay."""
    require_site_admin(actor)
    if user == actor.user:
        raise Refused("You can't deactivate your own account.")
    user.is_active = active
    user.save(update_fields=["is_active"])
    if not active:
        now = timezone.now()
        tokens = Token.objects.filter(user=user, revoked_at=None)
        note_ended(tokens)
        tokens.update(revoked_at=now)
        close_invitations(actor, Invitation.objects.filter(Q(created_by=user) | addressed_to(user)))
        note_lost_access(user)
        for session in Session.objects.filter(expire_date__gt=now).iterator():
            if session.get_decoded().get(SESSION_KEY) == str(user.pk):
                session.delete()
    record(actor, "user.reactivated" if active else "user.deactivated", None, user)


@transaction.atomic
def password_link(*, actor: Actor, user: User) -> str:
    """A link with which the person sets a new password, for sites without mail. It works once, for three days."""
    require_site_admin(actor)
    record(actor, "user.password_link_made", None, user)
    keys = {"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)}
    return settings.SITE_URL + reverse("account_reset_password_from_key", kwargs=keys)


@transaction.atomic
def add_pipeline(*, actor: Actor, workspace: Workspace, username: str) -> str:
    """An account for a program, with no password. Returns its token."""
    require(actor, Ability.ADMINISTER, workspace)
    user = add_user(actor=actor, username=username, password=None)
    set_roles(actor=actor, workspace=workspace, user=user, roles=[Role.PIPELINE])
    return issue_token(actor, user, f"{workspace.slug} pipeline")


@transaction.atomic
def revoke_member_token(*, actor: Actor, workspace: Workspace, user: User, token_id: int) -> None:
    """An admin's say reaches no further than their workspace, so the token goes on working in others."""
    require(actor, Ability.ADMINISTER, workspace)
    token = working_tokens(workspace, user).filter(pk=token_id)
    if not token.exists():
        raise NotFound("There is no such token.")
    end_tokens(actor, workspace, token)


@transaction.atomic
def replace_pipeline_token(*, actor: Actor, workspace: Workspace, user: User, keep_old: bool = False) -> str:
    """A new token for a program's account. With `keep_old` the program can change over without a gap."""
    require(actor, Ability.ADMINISTER, workspace)
    if not (user.is_program and user.is_active):
        raise Refused(f"{user.username} is not an active pipeline account. People make their own tokens.")
    theirs = workspaces_for(Actor(user, actor.channel))
    if theirs.exclude(pk__in=workspaces_for(actor, Ability.ADMINISTER)).exists():
        raise Forbidden(f"{user.username} also works where you are not an admin. Add a pipeline of your own instead.")
    if not keep_old:
        for each in theirs:
            end_tokens(actor, each, working_tokens(each, user))
    return issue_token(actor, user, f"{workspace.slug} pipeline")


@transaction.atomic
def first_admin_path() -> str | None:
    """A fresh one-time link for making the first site admin, or None once there is one."""
    if User.objects.filter(is_superuser=True, is_active=True).exists():
        return None
    now, secret = timezone.now(), secrets.token_urlsafe(24)
    Invitation.objects.filter(workspace=None, closed_at=None).update(closed_at=now)
    Invitation.objects.create(digest=digest_secret(secret), expires_at=now + timedelta(days=1))
    return reverse("invitation", args=[secret])
