"""Sets a scene once for all the tests that begin with it. Later tests get a copy of its rows."""

import copy
import random
from functools import wraps
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection

from judgegov.base.access.models import Workspace
from review.routing import actions as routing
from tests.database import data_tables


class Kept(NamedTuple):
    rows: dict[str, bytes]
    result: Any
    draws: tuple | None


def set_once(set_scene):
    """For a function that starts from an empty database, and depends on its arguments and the seeded draws alone."""
    kept = {}

    @wraps(set_scene)
    def scene(*arguments, **options):
        # Only a superuser may switch the triggers off, and a test that commits would miss what happens on commit.
        if not (settings.PRIVATE_DATABASE and connection.in_atomic_block) or Workspace.objects.exists():
            return set_scene(*arguments, **options)
        key = repr((arguments, options)), _state_of_draws()
        if key not in kept:
            result = set_scene(*arguments, **options)
            kept[key] = Kept(_all_rows(), result, _state_of_draws())
        else:
            _put_back(kept[key])
        return copy.deepcopy(kept[key].result)

    return scene


def _state_of_draws():
    return None if isinstance(routing.draws, random.SystemRandom) else routing.draws.getstate()


def _all_rows():
    rows = {}
    with connection.cursor() as cursor:
        for table in data_tables():
            with cursor.copy(f"COPY {table} TO STDOUT") as out:
                rows[table] = b"".join(out)
    return {table: data for table, data in rows.items() if data}


def _put_back(kept):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        for table, data in kept.rows.items():
            with cursor.copy(f"COPY {table} FROM STDIN") as into:
                into.write(data)
        cursor.execute("SET LOCAL session_replication_role = origin")
    if kept.draws:
        routing.draws.setstate(kept.draws)
