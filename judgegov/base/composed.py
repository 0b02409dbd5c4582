"""Queries that the ORM composes once, for those that run with every request, rating, posted case or exported batch.

    @composed_once
    def _impacts(case_ids: Iterable[int], now: datetime) -> QuerySet[Any]:
        return Case.objects.filter(any_of("id", case_ids), readable(now)).values_list("id", "impact")

The ORM takes three to five times as long to compose a small query as PostgreSQL takes to answer a prepared one.

The function runs once, with a stand-in for each argument. So it may only pass them on: to a filter, `any_of` or
`any_name`. Calling it gives a list: of objects, with what `select_related` and `annotate` add, or of tuples after
`values_list`. An argument that it uses twice can't be an iterator.
"""

import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, wraps
from typing import Any, ParamSpec

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import QuerySet
from django.db.models.query import get_related_populators

from judgegov.base.db import Argument, run

P = ParamSpec("P")


def composed_once(query: Callable[P, QuerySet[Any]]) -> Callable[P, list[Any]]:
    @cache
    def compose(count: int) -> _Composed:
        stand_ins: Any = map(Argument, range(count))
        return _Composed(query(*stand_ins))  # type: ignore[call-arg]

    @wraps(query)
    def rows(*arguments: Any) -> list[Any]:
        return compose(len(arguments)).rows(arguments)

    return rows  # type: ignore[return-value]


class _Composed:
    def __init__(self, query: QuerySet[Any]) -> None:
        self.model = query.model
        self.compiler: Any = query.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = self.compiler.as_sql()
        self.sql = _with_constants(sql, params)
        self.arguments = [each for each in params if isinstance(each, Argument)]
        columns = [column for column, *_ in self.compiler.select]
        self.converters = self.compiler.get_converters(columns)
        self.gives_objects = query.query.default_cols
        if self.gives_objects:
            self.places = self.compiler.klass_info["select_fields"]
            self.names = [columns[at].target.attname for at in self.places]
            layout = self.compiler.klass_info, self.compiler.select, DEFAULT_DB_ALIAS
            self.related = get_related_populators(*layout)  # type: ignore[call-arg]

    def rows(self, arguments: Sequence[Any]) -> list[Any]:
        rows = run(self.sql, [each.among(arguments) for each in self.arguments]).rows
        if rows and self.converters:
            columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
            for at, (converters, expression) in self.converters.items():
                for convert in converters:
                    columns[at] = [convert(value, expression, connection) for value in columns[at]]
            rows = list(zip(*columns, strict=True))
        return list(map(self._object, rows)) if self.gives_objects else rows

    def _object(self, row: Sequence[Any]) -> Any:
        found = self.model.from_db(DEFAULT_DB_ALIAS, self.names, [row[at] for at in self.places])
        for relation in self.related:
            relation.populate(row, found)
        for name, at in self.compiler.annotation_col_map.items():
            setattr(found, name, row[at])
        return found


def _with_constants(sql: str, params: Sequence[Any]) -> str:
    """Written into the statement, since a prepared plan can't match a parameter to a partial index."""
    values = iter(params)

    def spell(mark: re.Match[str]) -> str:
        if mark[0] == "%%" or isinstance(value := next(values), Argument):
            return mark[0]
        if any(isinstance(each, date) for each in (value if isinstance(value, list | tuple) else [value])):
            raise TypeError("A query that is composed once would keep this time for ever. Pass it as an argument.")
        return connection.ops.compose_sql("%s", [value]).replace("%", "%%")  # type: ignore[attr-defined]

    return re.sub("%[%s]", spell, sql)
