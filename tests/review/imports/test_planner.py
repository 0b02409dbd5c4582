"""Until its tables are analysed again, the planner takes a new workspace or judge for one that has no rows."""

import pytest
from django.db import connection

from review.imports.tasks import notice_new_workspaces
from tests import builders as b

pytestmark = pytest.mark.django_db
NEW_CASES = 600


def records(count, judge="live"):
    said = [{"judge": judge, "verdict": "pass"}]
    return [b.record(hard_types=["hard"] * (number % 2), judgments=said) for number in range(count)]


def rows_read():
    with connection.cursor() as cursor:
        cursor.execute("SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables")
        return dict(cursor.fetchall())


def long_reads(ws):
    """The steps in a case's life that read much of a table."""
    app, reviewer = b.api(b.member(ws, "pipeline")), b.member(ws, "reviewer")
    url, posted = f"/api/v1/workspaces/{ws.slug}/cases/", records(4)
    score = {"id": posted[0]["id"], "judgments": [{"judge": "live", "verdict": "fail", "repeat": 1}]}
    steps = {
        "post": lambda: app.post(url, posted, content_type="application/json").json()["cases"],
        "later score": lambda: app.post(url, [score], content_type="application/json").json()["cases"],
        "status": lambda: app.get(f"{url}{score['id']}/").json()["status"],
        "rating": lambda: b.rate_next(reviewer, ws, "pass"),
    }
    found = set()
    for name, step in steps.items():
        before = rows_read()
        assert step()
        found |= {(name, table) for table, rows in rows_read().items() if rows - before[table] >= NEW_CASES / 2}
    return found


def test_a_new_workspace_beside_a_large_one_is_not_read_whole_for_each_case():
    b.send(b.workspace(), records(4 * NEW_CASES))
    b.workspace()
    connection.cursor().execute("ANALYZE")
    assert not notice_new_workspaces()
    ws = b.workspace(raters=1)
    b.send(ws, records(NEW_CASES))
    assert ("post", "judges_judgment") not in long_reads(ws)
    assert notice_new_workspaces()
    assert long_reads(ws) == set()
    assert not notice_new_workspaces()
