"""Writing rows where the ORM would be most of the cost: in a rating, a posted case and an import."""

from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, TypeVar

import orjson
from django.contrib.postgres.fields import ArrayField
from django.db import DEFAULT_DB_ALIAS, connection, models
from psycopg.adapt import PyFormat, Transformer

from judgegov.base.db import id_array, run

M = TypeVar("M", bound=models.Model)
Model = type[models.Model]
COPY_ROWS = 250  # PostgreSQL stores one piece while the next is written out.
FEW_ROWS = 20  # Up to here a prepared INSERT is faster than COPY: for one row, 0.18 ms against 0.35.
_NULL = b"\\N"


def insert(new: M) -> M:
    """`save()` for a new object whose id is to come from the database. It takes 0.2 ms, and `save()` 0.45."""
    values = {name: getattr(new, name) for name, field in _fields(type(new)).items() if not field.primary_key}
    [(new.pk,)] = run(_insert(type(new), tuple(values)), _parameters(type(new), values)).rows
    new._state.adding, new._state.db = False, DEFAULT_DB_ALIAS
    return new


def update(stored: models.Model, **values: Any) -> None:
    """Set these fields, named as attributes (`case_id`), in the object and in its row: 0.13 ms against 0.41."""
    for name, value in values.items():
        setattr(stored, name, value)
    run(_update(type(stored), tuple(values)), [*_parameters(type(stored), values), stored.pk])


@cache
def _update(model: Model, names: tuple[str, ...]) -> str:
    changes = ", ".join(f"{_columns([_fields(model)[name]])} = %s" for name in names)
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE {_columns([model._meta.pk])} = %s"


def update_rows(model: Model, rows: Sequence[dict[str, Any]]) -> None:
    """Like `bulk_update`, for rows as `copy_rows` takes them, each with its primary key. It is ten times as fast."""
    if len(rows) == 1:  # A rating's one row is found by a prepared plan.
        values = dict(rows[0])
        key = values.pop(model._meta.pk.attname)
        run(_update(model, tuple(values)), [*_parameters(model, values), key])
    elif rows:
        keys = id_array(row[model._meta.pk.attname] for row in rows)
        with connection.cursor() as cursor:
            cursor.execute(_update_from_json(model, tuple(rows[0])), [orjson.dumps(rows).decode(), keys])


@cache
def _update_from_json(model: Model, names: tuple[str, ...]) -> str:
    table, key = model._meta.db_table, _columns([model._meta.pk])
    changes = ", ".join(f'"{name}" = given."{name}"' for name in names if name != model._meta.pk.attname)
    # The keys come twice, since the planner can't tell how few rows the JSON holds.
    return (
        f"UPDATE {table} own SET {changes} FROM jsonb_populate_recordset(NULL::{table}, %s::jsonb) given"
        f" WHERE own.{key} = given.{key} AND own.{key} = ANY(%s::bigint[])"
    )


def reserve_ids(model: Model, count: int) -> list[int]:
    """Take ids from the table's sequence, so that copied rows can refer to each other."""
    if not count:
        return []
    sequence = f"(SELECT pg_get_serial_sequence('{model._meta.db_table}', 'id')::regclass)"
    return run(f"SELECT array(SELECT nextval({sequence}) FROM generate_series(1, %s::int))", [count]).rows[0][0]


def copy_rows(model: Model, rows: Sequence[dict[str, Any]], **common: Any) -> None:
    """Insert rows keyed by attribute name (`case_id`), all with the same keys. They share `common` and the defaults.

    Values must be ones that orjson can write, and each attribute must be its column's name.
    """
    if not rows:
        return
    fields, given = _fields(model), rows[0].keys() | common.keys()
    common |= {name: field.get_default() for name, field in fields.items() if not (name in given or field.primary_key)}
    if len(rows) <= FEW_ROWS:
        run(_insert_from_json(model, (*rows[0], *common)), [orjson.dumps([row | common for row in rows]).decode()])
        return
    connection.ensure_connection()
    end = b"".join(b"\t" + _cells(fields[name], [value])[0] for name, value in common.items()) + b"\n"
    sql = f"COPY {model._meta.db_table} ({_columns(fields[name] for name in (*rows[0], *common))}) FROM STDIN"
    with connection.wrap_database_errors, connection.cursor() as cursor:
        if len(rows) >= 100:  # A trigger's plan from when the table was tiny would scan it once for each row.
            cursor.execute("DISCARD PLANS")
        with cursor.copy(sql) as copy:
            for start in range(0, len(rows), COPY_ROWS):
                piece = rows[start : start + COPY_ROWS]
                columns = [_cells(fields[name], list(map(itemgetter(name), piece))) for name in rows[0]]
                copy.write(end.join(map(b"\t".join, zip(*columns, strict=True))) + end)


@cache
def _insert_from_json(model: Model, names: tuple[str, ...]) -> str:
    table, columns = model._meta.db_table, _columns(_fields(model)[name] for name in names)
    return f"INSERT INTO {table} ({columns}) SELECT {columns} FROM jsonb_populate_recordset(NULL::{table}, %s::jsonb)"


def _cells(field: Any, values: list[Any]) -> list[bytes]:
    """A column in COPY's text format. psycopg would adapt each cell by itself, and JSON and arrays in Python."""
    if isinstance(field, models.JSONField):
        return [_NULL if value is None else orjson.dumps(value).replace(b"\\", b"\\\\") for value in values]
    if isinstance(field, ArrayField):
        values = list(map(tuple, values))
    elif set(map(type, values)) <= {int, float, bool, type(None)}:
        return orjson.dumps(values)[1:-1].replace(b"null", _NULL).split(b",")
    adapters = Transformer(connection.connection)
    cells = {value: _cell(value, adapters) for value in set(values)}
    return [cells[value] for value in values]


def _cell(value: Any, adapters: Any) -> bytes:
    if value is None:
        return _NULL
    if type(value) is str:
        text = value.encode()
    else:
        plain = list(value) if isinstance(value, tuple) else value
        text = bytes(adapters.get_dumper(plain, PyFormat.TEXT).dump(plain) or b"")
    return text.replace(b"\\", b"\\\\").replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")


@cache
def _insert(model: Model, names: tuple[str, ...]) -> str:
    columns, marks = _columns(_fields(model)[name] for name in names), ", ".join(["%s"] * len(names))
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks}) RETURNING {_columns([model._meta.pk])}"


def _parameters(model: Model, values: dict[str, Any]) -> list[Any]:
    fields = _fields(model)
    return [None if value is None else _parameter(fields[name], value) for name, value in values.items()]


def _parameter(field: Any, value: Any) -> Any:
    if isinstance(field, models.JSONField):
        return orjson.dumps(value).decode()
    return list(value) if isinstance(field, ArrayField) else value


@cache
def _fields(model: Model) -> dict[str, Any]:
    return {field.attname: field for field in model._meta.concrete_fields}


def _columns(fields: Iterable[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)
