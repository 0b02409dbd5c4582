from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

PAGE_SIZE = 30


@dataclass
class Page:
    rows: list[Any]
    previous_url: str | None
    next_url: str | None


def paginate(request: HttpRequest, rows: QuerySet[Any, Any] | list[Any], size: int = PAGE_SIZE) -> Page:
    """One page of ordered rows. It never counts them, which would cost more than the page in a large workspace."""
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 9 else 1
    found = list(rows[(number - 1) * size : number * size + 1])

    def url(target: int) -> str:
        query = request.GET.copy()
        query["page"] = str(target)
        return f"?{query.urlencode()}"

    return Page(found[:size], url(number - 1) if number > 1 else None, url(number + 1) if len(found) > size else None)
