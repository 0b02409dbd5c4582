"""Queries that the ORM composes once, for those that run with every posted case or exported batch.

    @composed_once
    def _impacts(case_ids: Iterable[int], now: datetime) -> QuerySet[Any]:
        return Case.objects.filter(any_of("id", case_ids), readable(now)).values_list("id", "impact")

The function runs once, with a stand-in for each argument. So it may only pass them on: to a filter, `any_of` or
`any_name`. Calling it gives the rows, as tuples. An argument that it uses twice can't be an iterator.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec

from django.db import DEFAULT_DB_ALIAS
from django.db.models import JSONField, QuerySet

from judgegov.base.db import Argument, run
from judgegov.base.rows import with_json_read

P = ParamSpec("P")


def composed_once(query: Callable[P, QuerySet[Any]]) -> Callable[P, list[tuple[Any, ...]]]:
    @cache
    def compose(count: int) -> tuple[str, Any, list[int]]:
        stand_ins: Any = map(Argument, range(count))
        compiler = query(*stand_ins).query.get_compiler(DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        sql, params = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        converted = list(compiler.get_converters(columns))
        if not all(isinstance(columns[at].output_field, JSONField) for at in converted):
            raise TypeError(f"{query.__name__} selects a column that only the ORM can convert")
        return sql, params, converted

    @wraps(query)
    def rows(*arguments: Any) -> list[tuple[Any, ...]]:
        sql, params, json_places = compose(len(arguments))
        found = run(sql, [each.among(arguments) if isinstance(each, Argument) else each for each in params]).rows
        return with_json_read(found, json_places)

    return rows  # type: ignore[return-value]
