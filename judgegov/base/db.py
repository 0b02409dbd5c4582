"""PostgreSQL features that the ORM does not reach: history triggers, advisory locks and prepared statements."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import pgtrigger
from django.db import DEFAULT_DB_ALIAS, Error, OperationalError, connection, connections, models, transaction
from django.db.backends.postgresql.base import ServerBindingCursor
from django.db.backends.signals import connection_created
from django.dispatch import receiver
from psycopg.adapt import Loader
from psycopg.errors import LockNotAvailable

T = TypeVar("T")
Params = Sequence[Any] | Mapping[str, Any]
# Well under the second after which PostgreSQL looks for a deadlock.
PATIENCE_MILLISECONDS = 400
_SET_PATIENCE = "SELECT set_config('lock_timeout', %s, true)"  # With None, the default again.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.02, 2.0
LONG_TEXT = 50_000


class _MomentLoader(Loader):
    """Django's loader of times takes ten times as long. It sets the session to UTC, and looks for `timezone` here."""

    timezone = UTC

    def load(self, data: Any) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


# While `pgtrigger.ignore` is unset, every trigger raises and catches an error, which costs more the longer its
# transaction. LZ4 packs and unpacks long text several times as fast as the default, but not every server has it.
_SESSION = """
    SELECT set_config('pgtrigger.ignore', '{}', false), (
        SELECT set_config(name, 'lz4', false) FROM pg_settings
        WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals))"""


@receiver(connection_created)
def _tune(connection: Any, **_: Any) -> None:
    connection.connection.adapters.register_loader("timestamptz", _MomentLoader)
    connection.connection.execute(_SESSION)
    connection.statements = {}


def append_only(condition: pgtrigger.Q | None = None) -> pgtrigger.Trigger:
    return pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete, condition=condition)


def check_inserts(name: str, violation: str, message: str, *, first: str = "") -> pgtrigger.Trigger:
    """Refuse an INSERT or COPY when the query `violation`, over its `new_rows`, finds a row."""
    return pgtrigger.Trigger(
        name=name,
        level=pgtrigger.Statement,
        when=pgtrigger.After,
        operation=pgtrigger.Insert,
        referencing=pgtrigger.Referencing(new="new_rows"),
        func=f"""
            {first}
            IF EXISTS ({violation}) THEN
                RAISE EXCEPTION '{message}' USING ERRCODE = 'check_violation';
            END IF;
            RETURN NULL;
        """,
    )


class Lock(IntEnum):
    """Spaces of advisory locks; the second key is a workspace, a user or a judge."""

    AUTHORITY = 7101
    SEALER = 7102
    CLAIM = 7103
    CONFIGURATION = 7104
    SERVING = 7150
    JOB = 7151
    LARGE_IMPORT = 7105
    JUDGMENTS = 7106
    INDEX_HELPER = 7107
    MEDIA = 7108
    SYNC = 7152
    EDIT = 7160
    TRUST_EVIDENCE = 7170


_turns = threading.local()


@contextmanager
def sole_turn(space: Lock, key: int) -> Iterator[bool]:
    """Whether nobody else is at this work. The lock outlasts transactions, and ends with its connection."""

    def advisory(function: str) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s::int, %s::int)", [int(space), key])
            return cursor.fetchone()[0]

    mine = vars(_turns).setdefault("held", set())  # The lock itself would admit its holder a second time.
    if (space, key) in mine or not advisory("pg_try_advisory_lock"):
        yield False
        return
    mine.add((space, key))
    try:
        yield True
    finally:
        mine.discard((space, key))
        with suppress(Error):  # A connection that broke has let go already.
            advisory("pg_advisory_unlock")


@contextmanager
def waited_turn(space: Lock, key: int) -> Iterator[None]:
    """Wait for a lock that outlasts transactions."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s::int, %s::int)", [int(space), key])
    try:
        yield
    finally:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s::int, %s::int)", [int(space), key])


def lock(space: Lock, key: int = 0, *, shared: bool = False) -> None:
    """Hold an advisory lock until the transaction ends."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    run(f"SELECT {function}(%s::int, %s::int)", [int(space), key])


def holder_waits_for_us(space: Lock, keys: Sequence[int]) -> bool:
    """Whether waiting for one of these locks would be a deadlock. PostgreSQL can't tell while we are giving way."""
    sql = """
        SELECT FROM pg_locks
        WHERE locktype = 'advisory' AND classid::int8 = %s AND objid::int8 = ANY(%s) AND granted
            AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"""
    with connection.cursor() as cursor:
        cursor.execute(sql, [int(space), list(keys)])
        return cursor.rowcount > 0


@contextmanager
def one_snapshot() -> Iterator[None]:
    """A transaction that sees nothing of what commits meanwhile. Inside another, it sees what that one does."""
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", [])
        yield


def giving_way(take_locks: Callable[[], T]) -> T:
    """Take many locks without sitting on some while waiting long for another: let go of them all, and try again.

    A large import locks cases in its file's order and keeps them to its end, so no order of locking avoids it.
    """
    pause = FIRST_PAUSE_SECONDS
    while True:
        try:
            with transaction.atomic():
                run(_SET_PATIENCE, [str(PATIENCE_MILLISECONDS)])
                taken = take_locks()
                run(_SET_PATIENCE, [None])
                return taken
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
        time.sleep(pause * random.uniform(0.5, 1))
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)


class Result(NamedTuple):
    names: tuple[str, ...]
    rows: list[tuple[Any, ...]]


class _Statement:
    """A cursor of its own lets a statement keep its adapters, which saves a quarter of its time."""

    def __init__(self, database: Any, sql: str) -> None:
        # Django's usual kind of cursor can't prepare. Its stubs omit this one's constructor.
        self.cursor: Any = ServerBindingCursor(database.connection)  # type: ignore[call-arg]
        self.database, self.sql = database, sql

    def run(self, params: Params) -> Result:
        wrapped = self.database.make_debug_cursor if self.database.queries_logged else self.database.make_cursor
        wrapped(self.cursor).execute(self.sql, params)
        answer = self.cursor.pgresult
        names = tuple([answer.fname(at).decode() for at in range(answer.nfields)])
        result = Result(names, self.cursor.fetchall() if names else [])
        answer.clear()
        return result


def run(sql: str, params: Params) -> Result:
    """Execute one of the statements behind every rating or posted case. It is planned once a connection."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    database.ensure_connection()
    statement = database.statements.pop(sql, None) or _Statement(database, sql)
    result = statement.run(params)
    held = params.values() if isinstance(params, Mapping) else params  # A cursor holds on to its last parameters.
    if not any(isinstance(each, str) and len(each) > LONG_TEXT for each in held):
        database.statements[sql] = statement
    return result


def id_array(ids: Iterable[int]) -> str:
    """For a `%s::bigint[]`. psycopg would adapt a list item by item."""
    return "{" + ",".join(map(str, ids)) + "}"


def _name_array(names: Iterable[str]) -> str:
    return "{" + ",".join('"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"' for name in names) + "}"


class Argument(models.Expression):
    """Stands for an argument of a query that is `composed_once`."""

    def __init__(self, place: int, adapt: Callable[[Any], Any] = lambda value: value) -> None:
        super().__init__(output_field=models.Field())
        self.place, self.adapt = place, adapt

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]

    def among(self, arguments: Sequence[Any]) -> Any:
        given = arguments[self.place]
        return self.adapt(given.pk if isinstance(given, models.Model) else given)


@dataclass(frozen=True)
class _Array:
    """Not a str or a list, which Django would inspect item by item."""

    literal: str | Argument
    kind: str


def _any(column: str, items: Any, kind: str, spell: Callable[[Any], str]) -> models.Q:
    literal = Argument(items.place, spell) if isinstance(items, Argument) else spell(items)
    return models.Q(**{f"{column}__any": _Array(literal, kind)})


def any_of(column: str, ids: Iterable[int]) -> models.Q:
    """`column IN ids` as one array parameter, which stays cheap for thousands of ids."""
    return _any(column, ids, "bigint", id_array)


def any_name(column: str, names: Iterable[str]) -> models.Q:
    """The same for a column of text."""
    return _any(column, names, "text", _name_array)


@models.Field.register_lookup
class _Any(models.Lookup):
    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::{self.rhs.kind}[])", (*params, self.rhs.literal)


models.ForeignObject.register_lookup(_Any)


@models.ForeignObject.register_lookup
class _Unindexed(models.Transform):
    """`judge__unindexed=pk` only checks rows that are found by something else, such as their cases.

    Until a table is analysed again, the planner takes a new judge to have no rows. It would then find them by the
    index of judges, and read all of them for every posted case.
    """

    lookup_name = "unindexed"
    template = "(%(expressions)s + 0)"
    output_field = models.BigIntegerField()
