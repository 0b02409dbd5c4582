"""Django's sessions in the database, read with a query that is composed once, since every page reads one."""

from datetime import datetime
from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.composed import composed_once


@composed_once
def _unexpired(key: str, now: datetime) -> QuerySet[Any]:
    return Session.objects.filter(session_key=key, expire_date__gt=now).values_list("session_data")


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        key = self.session_key or ""
        found = _unexpired(key, timezone.now()) if key.isalnum() else None
        return self.decode(found[0][0]) if found else super().load()
