"""Gets the database ready for a command, be it the private one or the one at DATABASE_URL."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import psycopg
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from judgegov.base import tasks
from judgegov.base.errors import Refused
from judgegov.runtime import schema
from judgegov.runtime.postgres import Cluster

# This table exists from the start of a restore until erasures have been applied again.
RESTORE_MARK = "judgegov_restoring"
# PostgreSQL stops when it can't make the next 16 MB file of its write-ahead log.
LEAST_FREE_BYTES = 32 * 2**20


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
        prepare()
        yield


def prepare() -> None:
    with schema_lock() as own:
        if has_table(own, RESTORE_MARK):
            raise Refused("A restore into this database did not finish. Run `judgegov restore` again.")
        migrate(own)


def disconnect() -> None:
    tasks.disconnect()
    connection.close()


def connect() -> psycopg.Connection:
    """A connection apart from Django's, whose locks end with it."""
    plain: dict[str, Any] = {"cursor_factory": psycopg.Cursor, "prepare_threshold": None}
    parameters = connection.get_connection_params() | plain
    try:
        return psycopg.connect(**parameters, autocommit=True)
    except psycopg.OperationalError as error:
        cause = str(error).splitlines()[0]
        raise Refused(f"Cannot reach the database ({cause}). Check DATABASE_URL and that PostgreSQL runs.") from error


def storage_state(own: psycopg.Connection) -> Literal["ok", "disk_full", "read_only"]:
    """Whether there is room for the database, and on this host for the journal and for uploads."""
    folders = [folder for folder in (settings.HOME, Path(tempfile.gettempdir())) if folder.exists()]
    if any(shutil.disk_usage(folder).free < LEAST_FREE_BYTES for folder in folders):
        return "disk_full"
    try:
        # SQL can't ask for free space. These rows don't fit in that memory, so they go to a temporary file.
        own.execute("SET work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 20000)")
    except psycopg.errors.DiskFull:
        return "disk_full"
    # Hosted databases turn read-only when they fill.
    return "read_only" if own.execute("SHOW transaction_read_only").fetchone() == ("on",) else "ok"


@contextmanager
def schema_lock() -> Iterator[psycopg.Connection]:
    """Of two commands that race to change the schema, one waits and then finds nothing to do."""
    with connect() as own:
        own.execute("SELECT pg_advisory_lock(hashtextextended('judgegov.schema', 0))")
        yield own


def migrate(own: psycopg.Connection) -> None:
    """Create whatever is missing: the product's tables, the cache and the broker's queues."""
    schema.update()
    if not has_table(own, str(settings.CACHES["default"]["LOCATION"])):
        call_command("createcachetable", verbosity=0)
    if settings.BROKER_IN_DATABASE and not has_table(own, "pgmq.meta"):
        from pgmq.install import get_embedded_install_sql

        with own.transaction():
            own.execute(get_embedded_install_sql().encode())
            for queue in tasks.QUEUES:
                own.execute("SELECT pgmq.create(%s)", [queue])


def has_table(own: psycopg.Connection, table: str) -> bool:
    return own.execute("SELECT to_regclass(%s)", [table]).fetchone() != (None,)
