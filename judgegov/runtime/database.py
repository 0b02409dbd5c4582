"""Gets the database ready for a command, be it the private one or the one at DATABASE_URL."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import psycopg
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from judgegov import jobs
from judgegov.errors import Refused
from judgegov.runtime.postgres import Cluster


@cache
def private_cluster() -> Cluster:
    return Cluster(settings.HOME)


@contextmanager
def running() -> Iterator[None]:
    with ExitStack() as stack:
        if settings.PRIVATE_DATABASE:
            stack.enter_context(private_cluster().in_use())
        stack.callback(disconnect)
        yield


@contextmanager
def ready() -> Iterator[None]:
    with running():
        migrate()
        yield


def disconnect() -> None:
    jobs.disconnect()
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]


def connect() -> psycopg.Connection:
    """A connection outside the pool: it says at once why it failed, and its locks end with it."""
    parameters = connection.get_connection_params() | {"cursor_factory": psycopg.Cursor}
    try:
        return psycopg.connect(**parameters, autocommit=True)
    except psycopg.OperationalError as error:
        cause = str(error).splitlines()[0]
        raise Refused(f"Cannot reach the database ({cause}). Check DATABASE_URL and that PostgreSQL runs.") from error


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def migrate() -> None:
    """Create whatever is missing. Of two commands that race, one waits and then finds nothing to do."""
    with connect() as own:
        own.execute("SELECT pg_advisory_lock(hashtextextended('judgegov.migrate', 0))")
        if pending_migrations():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        if _lacks(own, settings.CACHES["default"]["LOCATION"]):
            call_command("createcachetable", verbosity=0)
        if settings.BROKER_IN_DATABASE and _lacks(own, "pgmq.meta"):
            from pgmq.install import get_embedded_install_sql

            with own.transaction():
                own.execute(get_embedded_install_sql().encode())
                for queue in jobs.QUEUES:
                    own.execute("SELECT pgmq.create(%s)", [queue])


def _lacks(own: psycopg.Connection, table: object) -> bool:
    return own.execute("SELECT to_regclass(%s)", [table]).fetchone() == (None,)
