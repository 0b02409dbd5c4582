"""What admins do to accounts."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from judgegov.access.actions import add_user, set_roles
from judgegov.access.models import Role, Token, User, Workspace
from judgegov.access.roles import SYSTEM, Ability, Actor, require, require_site_admin
from judgegov.access.tokens import create_token
from judgegov.audit.actions import record
from judgegov.errors import Refused


@transaction.atomic
def set_active(*, actor: Actor, user: User, active: bool) -> None:
    """Deactivating ends the account's sessions and tokens for good. Its roles and ratings stay."""
    require_site_admin(actor)
    if user == actor.user:
        raise Refused("You can't deactivate your own account.")
    user.is_active = active
    user.save(update_fields=["is_active"])
    if not active:
        now = timezone.now()
        Token.objects.filter(user=user, revoked_at=None).update(revoked_at=now)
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
    return create_token(actor=SYSTEM, user=user, name=f"{workspace.slug} pipeline")
