"""After a restore, take away again the access that was taken away since the backup."""

from collections.abc import Collection
from operator import attrgetter

from allauth.mfa.models import Authenticator
from django.db import transaction

from judgegov.base.access.actions import close_invitations, set_roles
from judgegov.base.access.models import Invitation, Role, Token, User, Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, people_who_can
from judgegov.base.access.tokens import end_tokens, revoke_token, working_tokens
from judgegov.base.audit.actions import record
from judgegov.base.audit.models import Event
from judgegov.base.journal import (
    AccessEntry,
    AuthenticatorEntry,
    Entry,
    PasswordEntry,
    SyncEntry,
    TokenEntry,
    WebhookEntry,
)
from judgegov.webhooks.actions import change_webhook
from judgegov.webhooks.models import Webhook
from judgegov.workspaces.actions import change_active
from review.labels.models import Seat
from review.labels.seats import take_seats_from
from review.sync.actions import pause_again


@transaction.atomic
def shut_out_again(entries: Collection[Entry]) -> list[str]:
    """End roles, accounts, tokens, passwords, webhooks and syncs. Returns a sentence for each that needs an admin."""
    # Nothing says which of them were used or withdrawn since.
    close_invitations(SYSTEM, Invitation.objects.all())
    for ended in (each for each in entries if isinstance(each, TokenEntry)):
        _end_token(ended)
    noted = sorted((each for each in entries if isinstance(each, AccessEntry)), key=attrgetter("ended_at"))
    # All are chosen first, since repeating one records an event that would pass for a later change.
    missing = [(user, entry) for entry in noted if (user := _unless_in_backup(entry))]
    said = [_shut_out(user.pk, entry) for user, entry in missing]
    said += (_end_second_factor(each) for each in entries if isinstance(each, AuthenticatorEntry))
    said += (_end_password(each) for each in entries if isinstance(each, PasswordEntry))
    said += (_pause_webhook(each) for each in entries if isinstance(each, WebhookEntry))
    said += (pause_again(each) for each in entries if isinstance(each, SyncEntry))
    return list(filter(None, said))


def _end_password(entry: PasswordEntry) -> str:
    """The old one may have been replaced because it leaked, and the new one is not in the journal."""
    user = User.objects.filter(pk=entry.user, date_joined=entry.joined_at).first()
    changes = Event.objects.filter(action="user.password_changed", subject_id=entry.user, at__gte=entry.replaced_at)
    if user is None or changes.exists():
        return ""
    return _lock_out(user, "password")


def _end_second_factor(entry: AuthenticatorEntry) -> str:
    """The backup's may be on a lost phone. Without one the password alone would do, so that ends too."""
    user = User.objects.filter(pk=entry.user, date_joined=entry.joined_at).first()
    changes = Event.objects.filter(action__startswith="user.authenticator_", subject_id=entry.user)
    if user is None or changes.filter(at__gte=entry.changed_at).exists():
        return ""
    Authenticator.objects.filter(user=user).delete()
    record(SYSTEM, "user.authenticator_removed", None, user)
    return _lock_out(user, "two-factor sign-in")


def _lock_out(user: User, changed: str) -> str:
    user.set_unusable_password()
    user.save(update_fields=["password"])
    record(SYSTEM, "user.password_changed", None, user)
    return f"{user.username} changed their {changed} since. Give them a link from `judgegov user password`."


def _pause_webhook(entry: WebhookEntry) -> str:
    webhook = Webhook.objects.filter(pk=entry.webhook, created_at=entry.added_at, paused=False).first()
    changes = Event.objects.filter(subject_type="webhook", subject_id=entry.webhook, at__gte=entry.changed_at)
    if webhook is None or changes.exists():
        return ""
    change_webhook(actor=SYSTEM, webhook=webhook, paused=True)
    return f"The webhook of {webhook.workspace} to {webhook.host} is paused: it was changed or deleted since."


def _end_token(entry: TokenEntry) -> None:
    token = Token.objects.filter(pk=entry.token, created_at=entry.issued_at).first()
    if token and not entry.workspace:
        revoke_token(actor=SYSTEM, token=token)
    elif token and (workspace := Workspace.objects.filter(slug=entry.workspace).first()):
        end_tokens(SYSTEM, workspace, working_tokens(workspace, token.user).filter(pk=token.pk))


def _unless_in_backup(entry: AccessEntry) -> User | None:
    """The person, unless the backup knows of a later change, which may have given the access back."""
    later = Event.objects.filter(subject_type="user", subject_id=entry.user, at__gt=entry.ended_at)
    if entry.workspace:
        here = Workspace.objects.filter(slug=entry.workspace).values("pk")
        later = later.filter(action="member.roles_set", workspace_id__in=here)
    else:
        later = later.filter(action="user.reactivated")
    return None if later.exists() else User.objects.filter(pk=entry.user, date_joined=entry.joined_at).first()


def _shut_out(user_id: int, entry: AccessEntry) -> str:
    user = User.objects.get(pk=user_id)
    if not entry.workspace and user.is_active:
        change_active(actor=SYSTEM, user=user, active=False)
        return f"{user.username} is deactivated again."
    workspace = Workspace.objects.filter(slug=entry.workspace).first()
    held = Actor(user, SYSTEM.channel).roles(workspace) if workspace else frozenset()
    if not (workspace and held & entry.roles):
        return ""
    set_roles(actor=SYSTEM, workspace=workspace, user=user, roles=held - entry.roles, may_orphan=True)
    if Role.REVIEWER in entry.roles:
        take_seats_from(user, Seat.objects.filter(workspace=workspace))
    sentence = f"{user.username} has lost these roles in {workspace} again: {', '.join(sorted(held & entry.roles))}."
    if Role.ADMIN in entry.roles and not people_who_can(Ability.ADMINISTER, workspace).exists():
        sentence += " It has no admin now; give someone the role with `judgegov user create`."
    return sentence
