"""Counts over all of a workspace's routed cases, kept for each block of cases and made again only where one changed."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.core.cache import cache
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from review.routing.models import Routing

# Up to this many cases everything is counted afresh, and a page computes its own figures.
INLINE_CASES = 5000
BLOCK = 2**13
RECENT = timedelta(days=28)
# For what no row's version shows, such as a call that failed after its case was routed.
KEPT_SECONDS = 24 * 3600
Row = tuple[Any, ...]

# PostgreSQL stamps each version of a row with its transaction (`xmin`), so no writer has to announce a change.
_VERSIONS = """
    SELECT case_id / %(block)s, 'routings', count(*), sum(xmin::text::bigint),
        count(*) FILTER (WHERE routed_at > %(recent)s)
    FROM decisions_routing WHERE workspace_id = %(workspace)s GROUP BY 1
    UNION ALL SELECT id / %(block)s, 'cases', count(*), sum(xmin::text::bigint), 0
    FROM cases_case WHERE workspace_id = %(workspace)s GROUP BY 1
    UNION ALL SELECT case_id / %(block)s, 'reviews', count(*), sum(xmin::text::bigint), 0
    FROM labeling_review WHERE workspace_id = %(workspace)s GROUP BY 1
    ORDER BY 1, 2"""


def is_small(workspace: Workspace) -> bool:
    return Routing.objects.filter(workspace=workspace)[: INLINE_CASES + 1].count() <= INLINE_CASES


class Tallies:
    """It looks at which blocks have changed when first asked, and not again."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def _versions(self) -> dict[int, list[Row]] | None:
        if connection.in_atomic_block or is_small(self.workspace):  # A transaction's own writes share one stamp.
            return None
        versions = defaultdict(list)
        with connection.cursor() as cursor:
            cursor.execute(
                _VERSIONS, {"workspace": self.workspace.pk, "block": BLOCK, "recent": timezone.now() - RECENT}
            )
            for block, *version in cursor.fetchall():
                versions[block].append(tuple(version))
        return {block: own for block, own in versions.items() if own[-1][0] == "routings"}

    def rows(
        self, name: str, groups: QuerySet[Any], totals: Sequence[Callable[..., Any]] = (sum,), variant: str = ""
    ) -> list[Row]:
        """What `groups`, a grouped query over routings, gives. `totals` join its last columns over the blocks.

        `variant` holds whichever of its parameters can change.
        """
        if self._versions is None:
            return list(groups)
        parts: dict[Row, list[Row]] = defaultdict(list)
        for row in self._by_block(name, groups, variant, self._versions):
            parts[tuple(tuple(x) if isinstance(x, list) else x for x in row[: -len(totals)])].append(
                row[-len(totals) :]
            )
        return [
            (*group, *(total(column) for total, column in zip(totals, zip(*own, strict=True), strict=True)))
            for group, own in parts.items()
        ]

    def _by_block(self, name: str, groups: QuerySet[Any], variant: str, versions: dict[int, Any]) -> Iterator[Row]:
        keys = {block: f"tally:{self.workspace.pk}:{name}:{block}" for block in versions}
        kept, query = cache.get_many(keys.values()), zlib.crc32(groups.query.sql_with_params()[0].encode())
        for block, key in keys.items():
            version = query, variant, versions[block]
            kept_version, rows = kept.get(key, (None, ()))
            if kept_version != version:
                ids = block * BLOCK, (block + 1) * BLOCK - 1
                rows = list(groups.filter(case__pk__range=ids))
                cache.set(key, (version, rows), KEPT_SECONDS)
            yield from rows
