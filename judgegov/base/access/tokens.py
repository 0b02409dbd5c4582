"""API tokens. Only a digest is stored, so a token is shown once."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Membership, Token, User, Workspace
from judgegov.base.access.roles import Actor, Channel, require_site_admin
from judgegov.base.audit.actions import record
from judgegov.base.composed import composed_once

LAST_USED_PRECISION = timedelta(minutes=5)


def digest_secret(secret: str) -> str:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def create_token(*, actor: Actor, user: User, name: str, expires_at: datetime | None = None) -> str:
    if actor.user != user:
        require_site_admin(actor)
    return issue_token(actor, user, name, expires_at)


def issue_token(actor: Actor, user: User, name: str, expires_at: datetime | None = None) -> str:
    """Callers establish the right to it."""
    secret = f"jg_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        user=user,
        name=name,
        prefix=secret[:9],
        digest=digest_secret(secret),
        expires_at=expires_at,
        created_by=actor.user,
    )
    record(actor, "token.created", None, token, user=user.pk, expires_at=expires_at)
    return secret


@transaction.atomic
def revoke_token(*, actor: Actor, token: Token) -> None:
    if actor.user != token.user:
        require_site_admin(actor)
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        record(actor, "token.revoked", None, token)
        note_ended([token])


def note_ended(tokens: Iterable[Token], workspace: str = "") -> None:
    journal.append(journal.TokenEntry(token=each.pk, issued_at=each.created_at, workspace=workspace) for each in tokens)


def working_tokens(workspace: Workspace, *users: User) -> QuerySet[Token]:
    tokens = Token.objects.filter(user__in=users, revoked_at=None).exclude(expires_at__lte=timezone.now())
    return tokens.exclude(ended_in__contains=[workspace.pk]).select_related("created_by").order_by("-id")


def end_tokens(actor: Actor, workspace: Workspace, tokens: QuerySet[Token]) -> None:
    """For good, in this workspace. One that works in no other is revoked."""
    for token in tokens.select_for_update(of=["self"]):
        token.ended_in.append(workspace.pk)
        elsewhere = Membership.objects.filter(user=token.user).exclude(content_object__in=token.ended_in)
        if not (token.user.is_superuser or elsewhere.exists()):
            token.revoked_at = timezone.now()
        token.save(update_fields=["ended_in", "revoked_at"])
        record(actor, "token.revoked", workspace, token)
        note_ended([token], workspace.slug)


@composed_once
def _working(digest: str, now: datetime) -> QuerySet[Token]:
    tokens = Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), revoked_at=None, user__is_active=True)
    return tokens.filter(digest=digest).select_related("user")


def authenticate(secret: str) -> Actor | None:
    now = timezone.now()
    token = next(iter(_working(digest_secret(secret), now)), None)
    if token and (token.last_used_at is None or now - token.last_used_at > LAST_USED_PRECISION):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token and Actor(token.user, Channel.TOKEN, shut_out_of=frozenset(token.ended_in))
