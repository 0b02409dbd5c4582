from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination

Row = TypeVar("Row")


@dataclass
class Page(Generic[Row]):
    next: str | None
    previous: str | None
    results: list[Row]


class Cursor(CursorPagination):
    ordering = "-id"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> Any:
        self.ordering = getattr(view, "ordering", self.ordering)
        try:
            return super().paginate_queryset(queryset, request, view)
        except ValueError as error:
            raise NotFound(self.invalid_cursor_message) from error

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": ["string", "null"], "format": "uri"}
        properties = {"next": link, "previous": link, "results": schema}
        return {"type": "object", "required": list(properties), "properties": properties}
