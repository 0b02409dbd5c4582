"""What a link to set a password depends on. allauth loads this with its forms, so it imports none of them."""

from typing import Any

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db.models import Q

from judgegov.base.audit.models import Event


class PasswordLinks(PasswordResetTokenGenerator):
    """A link also ends when its account, or a site admin who made one for it, is deactivated."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        accounts = Event.objects.filter(subject_type="user")
        makers = accounts.filter(action="user.password_link_made", subject_id=user.pk).values("actor_id")
        endings = accounts.filter(Q(subject_id=user.pk) | Q(subject_id__in=makers), action="user.deactivated")
        return f"{super()._make_hash_value(user, timestamp)}|{endings.count()}"
