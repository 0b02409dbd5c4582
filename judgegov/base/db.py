"""PostgreSQL features that the ORM does not reach: history triggers, advisory locks, prepared statements and COPY."""

import json
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import orjson
import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import Error, OperationalError, connection, models, transaction
from django.db.backends.postgresql.base import ServerBindingCursor
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import LockNotAvailable

T = TypeVar("T")
# Well under the second after which PostgreSQL looks for a deadlock.
PATIENCE_MILLISECONDS = 400
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.02, 2.0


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
    """Spaces of advisory locks; the second key is a workspace or a user."""

    AUTHORITY = 7101
    SEALER = 7102
    CLAIM = 7103
    CONFIGURATION = 7104
    SERVING = 7150
    IMPROVEMENT = 7151
    LARGE_IMPORT = 7105
    EDIT = 7160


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
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s::int, %s::int)", [int(space), key])


def giving_way(take_locks: Callable[[], T]) -> T:
    """Take many locks without sitting on some while waiting long for another: let go of them all, and try again.

    A large import locks cases in its file's order and keeps them to its end, so no order of locking avoids it.
    """
    pause = FIRST_PAUSE_SECONDS
    while True:
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL lock_timeout = {PATIENCE_MILLISECONDS}")
                taken = take_locks()
                cursor.execute("SET LOCAL lock_timeout TO DEFAULT")
                return taken
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
        time.sleep(pause * random.uniform(0.5, 1))
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)


def fetch_one(model: type[models.Model], sql: str, params: Sequence[Any] | Mapping[str, Any]) -> Any:
    """`model.objects.raw(...)`'s first row, for the statements behind every rating: planned once a connection."""
    with connection.cursor() as cursor:
        # Django's usual kind of cursor can't prepare. Its stubs omit this one's constructor.
        cursor.cursor = ServerBindingCursor(connection.connection)  # type: ignore[call-arg]
        cursor.execute(sql, params)
        row, names = cursor.fetchone(), [column.name for column in cursor.description]
    if row is None:
        return None
    values = dict(zip(names, row, strict=True))
    fields: list[Any] = [field for field in model._meta.concrete_fields if field.column in values]
    own = [_from_column(field, values.pop(field.column)) for field in fields]
    found = model.from_db(connection.alias, [field.attname for field in fields], own)
    vars(found).update(values)
    return found


def _from_column(field: Any, value: Any) -> Any:
    return orjson.loads(value) if isinstance(field, models.JSONField) and value is not None else value


def reserve_ids(model: type[models.Model], count: int) -> list[int]:
    """Take ids from the table's sequence, so that copied rows can refer to each other."""
    if not count:
        return []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT array(SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass))"
            " FROM generate_series(1, %s))",
            [model._meta.db_table, count],
        )
        return cursor.fetchone()[0]


def copy_rows(model: type[models.Model], rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows keyed by attribute name (`case_id`). All have the same keys; other fields take their defaults."""
    if not rows:
        return
    fields = {field.attname: field for field in model._meta.concrete_fields}
    defaults = {
        name: field.get_default() for name, field in fields.items() if name not in rows[0] and not field.primary_key
    }
    names = [*rows[0], *defaults]
    values = [_as_column(fields[name], [row[name] for row in rows]) for name in rows[0]]
    values += [_as_column(fields[name], [default]) * len(rows) for name, default in defaults.items()]
    columns = ", ".join(connection.ops.quote_name(fields[name].column or name) for name in names)
    if len(rows) >= 100:  # A trigger's plan from when the table was tiny would scan it once for each row.
        with connection.cursor() as cursor:
            cursor.execute("DISCARD PLANS")
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {model._meta.db_table} ({columns}) FROM STDIN") as copy,
    ):
        for row in zip(*values, strict=True):
            copy.write_row(row)


def _as_column(field: Any, values: list[Any]) -> list[Any]:
    """psycopg writes JSON and arrays in Python, which would be most of the cost of a COPY."""
    if isinstance(field, models.JSONField):
        return [None if value is None else orjson.dumps(value).decode() for value in values]
    if isinstance(field, ArrayField):
        transformer = Transformer()

        @cache
        def literal(items: tuple[Any, ...]) -> str:
            return bytes(transformer.get_dumper(list(items), PyFormat.TEXT).dump(list(items)) or b"").decode()

        return [literal(tuple(value)) for value in values]
    return values


def read_rows(model: type[models.Model], names: Sequence[str], ids: Sequence[int]) -> list[tuple[Any, ...]]:
    """What `values_list` gives for these ids, lowest first, at a fraction of its cost."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    columns = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM {model._meta.db_table} WHERE id = ANY(%s) ORDER BY id", [list(ids)])
        rows = cursor.fetchall()
    is_json = [isinstance(field, models.JSONField) for field in fields]
    if not any(is_json):
        return rows
    return [
        tuple(json.loads(value) if flag and value else value for flag, value in zip(is_json, row, strict=True))
        for row in rows
    ]


def refresh_statistics(tables: Iterable[type[models.Model]], added: int) -> None:
    """Analyse the tables that `added` rows have more than doubled: the next query can't wait for autovacuum."""
    if added < 100:
        return
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname FROM pg_class WHERE oid = ANY(%s::regclass[]) AND reltuples < %s",
            [[model._meta.db_table for model in tables], added],
        )
        if stale := [name for (name,) in cursor.fetchall()]:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(stale)}")


@dataclass(frozen=True)
class _IdArray:
    """Not a str or a list, which Django would inspect item by item."""

    literal: str


def any_of(column: str, ids: Iterable[int]) -> models.Q:
    """`column IN ids` as one array parameter, which stays cheap for thousands of ids."""
    return models.Q(**{f"{column}__any": _IdArray("{" + ",".join(map(str, ids)) + "}")})


@models.Field.register_lookup
class _Any(models.Lookup):
    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", (*params, self.rhs.literal)


models.ForeignObject.register_lookup(_Any)
