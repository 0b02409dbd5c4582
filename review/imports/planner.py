"""Tell PostgreSQL's planner of new cases where autovacuum, which waits for a tenth of a table, would be too late."""

import json
from collections.abc import Iterable

from django.db import connection

from judgegov.base.access.models import Workspace
from judgegov.base.rows import Model
from review.cases.models import Case, CaseText
from review.cases.search.models import SearchEntry
from review.judges.models import Judgment
from review.labels.models import Rating, Resolution, Review, Seat
from review.routing.models import Decision, Routing

STORED = (Case, CaseText, SearchEntry, Judgment, Rating, Resolution)
ROUTED = (Routing, Decision, Review, Seat)
FEW_ROWS = 100
# ANALYZE samples 30,000 rows. A smaller share of them than this, it might miss again and again.
NOTICED_SHARE = 20 / 30_000


def analyse_doubled(tables: Iterable[Model], added: int) -> None:
    """For the tables that `added` rows have more than doubled."""
    if added >= FEW_ROWS:
        _analyse([name for name, rows in _rows_known(tables).items() if rows < added])


def analyse_for_new_workspaces() -> bool:
    """The planner takes a workspace that it has not seen for empty, and so reads all of it to find one case."""
    enough = int(max(FEW_ROWS, NOTICED_SHARE * _rows_known([Case])[Case._meta.db_table]))
    for workspace_id in Workspace.objects.values_list("pk", flat=True):
        cases = Case.objects.filter(workspace=workspace_id).values("pk")
        [explained] = json.loads(cases.explain(format="json"))
        if explained["Plan"]["Plan Rows"] < enough / 4 and cases[:enough].count() == enough:
            _analyse([model._meta.db_table for model in (*STORED, *ROUTED)])
            return True
    return False


def _rows_known(tables: Iterable[Model]) -> dict[str, float]:
    with connection.cursor() as cursor:
        names = [model._meta.db_table for model in tables]
        cursor.execute("SELECT relname, reltuples FROM pg_class WHERE oid = ANY(%s::regclass[])", [names])
        return dict(cursor.fetchall())


def _analyse(tables: list[str]) -> None:
    if tables:
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")
