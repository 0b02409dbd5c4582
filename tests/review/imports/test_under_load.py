"""Requests at the same moment, each on a connection of its own."""

import threading

import pytest
from django.db import connection

from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from review.cases.models import Case
from review.cases.parsing import RawRow
from review.imports.actions import import_records
from review.imports.options import ImportOptions
from review.judges.models import Judge, Judgment
from review.privacy.erasure import erase
from tests import builders as b
from tests.races import at_once

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def ws(monkeypatch):
    monkeypatch.setattr("review.imports.checking.CHUNK_CASES", 20)
    return b.workspace()


def poster(ws):
    client, url = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}/cases/"
    return lambda records: client.post(url, records, content_type="application/json").status_code


def judged_by(name, *judges):
    return b.record(name, judgments=[{"judge": judge, "model": judge, "verdict": "pass"} for judge in judges])


def test_two_posts_name_the_same_new_judges_in_opposite_order(ws):
    one, other = poster(ws), poster(ws)
    for turn in range(5):
        names = [f"judge-{turn}-{n}" for n in range(4)]
        first, second = [judged_by(None, *names)], [judged_by(None, *names[::-1])]
        assert at_once(lambda sent=first: one(sent), lambda sent=second: other(sent)) == [200, 200]
    assert Judgment.objects.filter(judge__in=Judge.objects.all()).count() == Judgment.objects.count() == 40


@pytest.mark.parametrize("size", [20, 60])
def test_the_same_cases_in_opposite_order(ws, size):
    one, other, records = poster(ws), poster(ws), [judged_by(f"case-{n}", "new") for n in range(size)]
    for _ in ("new", "known"):
        assert at_once(lambda: one(records), lambda: other(records[::-1])) == [200, 200]
    assert Case.objects.count() == Judgment.objects.count() == size


class Paused:
    """Records for an import that stops after storing its first chunk, until `meanwhile` is done or has to wait."""

    def __init__(self, records, meanwhile):
        self.records, self.meanwhile = records, meanwhile
        self.midway, self.done, self.waited = threading.Event(), threading.Event(), False

    def __iter__(self):
        yield from self.records[:41]
        self.midway.set()
        while not self.done.wait(0.02) and not self.waited:
            with connection.cursor() as cursor:
                cursor.execute("SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
                self.waited = bool(cursor.fetchall())
        yield from self.records[41:]

    def interrupt(self):
        self.midway.wait(30)
        try:
            return self.meanwhile()
        finally:
            self.done.set()

    def run(self, ws, **options):
        rows = (RawRow("record", each) for each in self)
        imported, result = at_once(
            lambda: import_records(rows, actor=OPERATOR, workspace=ws, options=ImportOptions(), **options),
            self.interrupt,
        )
        assert imported.records == len(self.records)
        return result


def test_an_erasure_during_a_re_import_erases(ws):
    records = [b.record() for _ in range(60)]
    ids = b.send(ws, records).case_ids
    assert Paused(records[::-1], lambda: erase(actor=OPERATOR, workspace=ws, case_ids=ids)).run(ws).erased == 60


def test_a_small_post_that_overlaps_a_large_import(ws):
    post, records = poster(ws), [b.record(f"case-{n:02}") for n in range(60)]
    assert Paused(records[::-1], lambda: post([records[0], records[-1]])).run(ws) == 200
    assert Case.objects.count() == Judgment.objects.count() == 60


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_live_post_does_not_wait_for_an_import_that_names_the_same_new_judge(ws, dry_run):
    post = poster(ws)
    importing = Paused([judged_by(None, "new") for _ in range(60)], lambda: post([judged_by(None, "new")]))
    assert importing.run(ws, dry_run=dry_run) == 200
    assert not importing.waited
    assert Judgment.objects.filter(judge__name="new").count() == Judgment.objects.count() == (1 if dry_run else 61)
    assert verify().problems == []
