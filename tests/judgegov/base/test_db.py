from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.db import DataError, connection

from judgegov.base.db import giving_way, run
from review.routing.models import Decision
from tests import builders as b


@pytest.mark.django_db
@pytest.mark.parametrize(
    "moment",
    [
        datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC),
        datetime(2026, 1, 2, 3, 4, 5, 120000, tzinfo=timezone(timedelta(hours=5, minutes=30))),
        datetime.min.replace(tzinfo=UTC),
        datetime.max.replace(tzinfo=UTC),
    ],
)
def test_a_time_comes_back_as_it_went_in_and_in_utc(moment):
    [(alone, [listed])] = run("SELECT %s::timestamptz, ARRAY[%s::timestamptz]", [moment, moment]).rows
    assert (alone, alone.tzinfo, listed) == (moment, UTC, moment)


@pytest.mark.django_db(transaction=True)
def test_a_statement_runs_again_after_an_error_and_on_a_new_connection():
    sql = "SELECT 6 / %s::int AS share"
    assert run(sql, [2]) == (("share",), [(3,)])
    with pytest.raises(DataError):
        run(sql, [0])
    assert run(sql, [3]).rows == [(2,)]
    connection.close()
    assert run(sql, [None]).rows == [(None,)]


@pytest.mark.django_db
def test_statements_count_among_the_queries_of_a_page(django_assert_num_queries):
    with django_assert_num_queries(2):
        assert [run("SELECT %s::int", [number]).rows for number in (1, 2)] == [[(1,)], [(2,)]]


@pytest.mark.django_db
def test_patience_for_locks_is_short_only_while_giving_way():
    def patience():
        return run("SELECT current_setting('lock_timeout')", []).rows[0][0]

    assert [patience(), giving_way(patience), patience()] == ["0", "400ms", "0"]


@pytest.mark.django_db
def test_prepared_statements_go_on_working_after_their_tables_gain_a_column():
    """A migration may run beside a process of the old release. PostgreSQL then fails a prepared `SELECT *`."""
    ws = b.workspace(raters=1)
    rater = b.member(ws, "reviewer")
    client = b.api(rater)

    def post_and_rate():
        b.send(ws, [b.record(impact="high")])
        route = f"/api/v1/workspaces/{ws.slug}/assignments/"
        seat = client.post(route).json()["id"]
        return client.post(f"{route}{seat}/rating/", {"verdict": "pass"}, content_type="application/json").status_code

    assert post_and_rate() == 200
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
        for table in connection.introspection.django_table_names(only_existing=True):
            # In a block, as psycopg would notice a plain ALTER on its own connection and prepare everything again.
            cursor.execute(f"DO $$ BEGIN ALTER TABLE {table} ADD newer int; END $$")
    assert post_and_rate() == 200
    assert Decision.objects.filter(resolution__verdict="pass").count() == 2
