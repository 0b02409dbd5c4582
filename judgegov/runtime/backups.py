"""Backups are pg_dump archives. They leave out what must not come back: messages, sessions and the cache."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import psycopg
from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

from calibration.gold.curation import lost_periods
from judgegov.base import journal
from judgegov.base.access.models import User, Workspace
from judgegov.base.audit.actions import seal
from judgegov.base.errors import Refused
from judgegov.runtime import database, programs
from judgegov.runtime.lost_access import shut_out_again
from judgegov.runtime.models import JobStatus
from review.authority.restoring import stop_again
from review.privacy.erasure import Erased, erase_again, erase_expired
from review.privacy.restoring import change_again, clear_again, lost_revisions, retain_again, withdraw_again
from review.privacy.retention import hold_again
from review.routing.restoring import recall_again, set_rules_again
from review.traces.discarding import discard_again

TRANSIENT_TABLES = ("django_session", settings.CACHES["default"]["LOCATION"], JobStatus._meta.db_table)


class Restored(NamedTuple):
    suspended: list[str]
    repeated: Erased
    holds: int
    expired: int
    cleared: int
    withdrawn: int
    recalled: int
    shut_out: list[str]


def back_up(target: Path) -> None:
    """Write one consistent snapshot, readable only by its owner. Work goes on meanwhile."""
    if target.exists():
        raise Refused(f"{target} exists. Choose another name.")
    seal()
    leave_out = ["--exclude-schema=pgmq", *(f"--exclude-table-data={table}" for table in TRANSIENT_TABLES)]
    try:
        with database.connect() as own, tempfile.TemporaryDirectory(dir=target.parent, prefix=".judgegov-") as folder:
            draft = Path(folder) / "backup"
            _run_on(own, "pg_dump", "--format=custom", "--compress=1", f"--file={draft}", *leave_out)
            draft.chmod(0o600)
            draft.rename(target)
    except OSError as error:
        raise Refused(f"Cannot write {target}: {error.strerror}.") from error


def restore(source: Path, journals: Sequence[Path] = ()) -> Restored:
    """Fill an unused database from a backup. No other command opens it until it has caught up with the journal."""
    requested = journal.read(journals)
    with database.schema_lock() as own:
        if f"TABLE public {Workspace._meta.db_table} " not in _contents(own, source):
            raise Refused(f"{source} is not a judgegov backup.")
        _require_unused(own)
        with own.transaction():
            own.execute("DROP SCHEMA public CASCADE")
            own.execute("CREATE SCHEMA public")
            own.execute(f"CREATE TABLE {database.RESTORE_MARK} ()")
        _run_on(
            own, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", "--no-comments", str(source)
        )
        database.migrate(own)
        restored = catch_up(requested)
        own.execute("ANALYZE")
        own.execute(f"DROP TABLE {database.RESTORE_MARK}")
    return restored


def catch_up(noted: Collection[journal.Entry]) -> Restored:
    """Repeat what the journal has and the database lacks."""
    suspended, shut_out = stop_again(noted), shut_out_again(noted)
    retain_again(noted)
    change_again([*lost_periods(noted), *lost_revisions(noted)])
    set_rules_again(noted)
    discard_again(noted)
    # Before any erasure, since a redaction can show a domain or an id to be personal data.
    cleared, withdrawn = clear_again(noted), withdraw_again(noted)
    # No hold stood in the way of a noted erasure, but one may stand in the way of retention.
    erased, holds, expired = erase_again(noted), hold_again(noted), erase_expired()
    return Restored(suspended, erased, holds, expired, cleared, withdrawn, recall_again(noted), shut_out)


def _require_unused(own: psycopg.Connection) -> None:
    others = own.execute(
        "SELECT 1 FROM pg_stat_activity"
        " WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    ).fetchone()
    if others:
        raise Refused("Something else is connected to this database. Stop `judgegov serve` before restoring.")
    if database.has_table(own, database.RESTORE_MARK):
        return
    tables = {name for (name,) in own.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
    foreign = tables - {"django_migrations", *TRANSIENT_TABLES, *connection.introspection.django_table_names()}
    if foreign or any(
        model._meta.db_table in tables and model._default_manager.exists() for model in (User, Workspace)
    ):
        raise Refused("This database holds data. Restore into a new JUDGEGOV_HOME or an empty database.")


def _contents(own: psycopg.Connection, source: Path) -> str:
    listed = subprocess.run([_program(own, "pg_restore"), "--list", source], capture_output=True, text=True)
    if listed.returncode:
        raise Refused(f"{source} cannot be read as a backup: {_first_line(listed.stderr)}")
    return listed.stdout


def _run_on(own: psycopg.Connection, name: str, *arguments: str) -> None:
    """The password goes by the environment, because any user can read a command line."""
    given = connection.get_connection_params()
    target = {key: value for key, value in own.info.get_parameters().items() if key in given}
    command = [_program(own, name), f"--dbname={make_conninfo(**target)}", *arguments]
    finished = subprocess.run(
        command, env=os.environ | {"PGPASSWORD": own.info.password}, capture_output=True, text=True
    )
    if finished.returncode:
        raise Refused(f"{name} failed: {_first_line(finished.stderr)}")


def _program(own: psycopg.Connection, name: str) -> str:
    return str(programs.client(name, own.info.server_version // 10_000))


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
