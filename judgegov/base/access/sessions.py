"""Django's sessions in the database, read with a prepared statement, since every page reads one."""

from typing import Any

from django.contrib.sessions.backends import db
from django.utils import timezone

from judgegov.base.db import run

_UNEXPIRED = "SELECT session_data FROM django_session WHERE session_key = %s AND expire_date > %s"


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        key = self.session_key or ""
        found = run(_UNEXPIRED, [key, timezone.now()]).rows if key.isalnum() else None
        return self.decode(found[0][0]) if found else super().load()
