from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.db import DataError, connection, transaction

from judgegov.base.db import giving_way, run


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


@pytest.mark.django_db(transaction=True)
def test_a_statement_follows_a_table_that_gained_a_column():
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE growing AS SELECT 1 AS one")
        assert run("SELECT * FROM growing", []) == (("one",), [(1,)])
        cursor.execute("ALTER TABLE growing ADD two int DEFAULT 2")
        with transaction.atomic():  # psycopg prepares its statements again after a rollback.
            run("SELECT 1", [])
            transaction.set_rollback(True)
        assert run("SELECT * FROM growing", []) == (("one", "two"), [(1, 2)])
        cursor.execute("DROP TABLE growing")
