import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from judgegov.access.models import Invitation, User
from judgegov.access.tokens import digest_secret


@transaction.atomic
def first_admin_path() -> str | None:
    """A fresh one-time link for making the first site admin, or None once there is one."""
    if User.objects.filter(is_superuser=True, is_active=True).exists():
        return None
    now, secret = timezone.now(), secrets.token_urlsafe(24)
    Invitation.objects.filter(workspace=None, closed_at=None).update(closed_at=now)
    Invitation.objects.create(digest=digest_secret(secret), expires_at=now + timedelta(days=1))
    return reverse("invitation", args=[secret])
