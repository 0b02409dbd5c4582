"""What the database guarantees, whatever the code above it does."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.tasks import declared
from review.authority.stops import suspend
from review.cases.queries import find_case
from review.cases.records import LabelRecord
from review.judges.authority_models import Grant
from review.judges.models import Judgment
from review.judges.queries import live_judge
from review.labels.models import Rating, Resolution, Review
from review.labels.seats import claim_seat
from review.rating.actions import submit_rating
from review.routing.models import Decision, Routing
from review.routing.queries import status
from tests import builders as b
from tests.races import at_once

on_own_connections = pytest.mark.django_db(transaction=True)


def insert_decision(case, outcome, **evidence):
    row = {"workspace_id": case.workspace_id, "case_id": case.pk, "outcome": outcome, "created_at": timezone.now()}
    row |= evidence
    with transaction.atomic(), connection.cursor() as cursor:
        marks = ", ".join(["%s"] * len(row))
        cursor.execute(f"INSERT INTO decisions_decision ({', '.join(row)}) VALUES ({marks})", list(row.values()))


def cited(case):
    return {"judgment_id": Judgment.objects.filter(case=case).earliest("id").pk, "grant_id": Grant.objects.last().pk}


def stop(ws):
    return suspend(actor=OPERATOR, judge=live_judge(ws), cause="owner", explanation="Test.")


@pytest.mark.django_db
def test_raw_sql_cannot_insert_a_decision_without_evidence():
    ws = b.workspace("pairwise")
    labelled = b.pair("labelled", labels=[{"rater": "r", "verdict": "b"}])
    b.send(ws, [b.pair("stable"), b.pair("reversed", "a", "b"), b.pair("failed", "a", None), labelled])
    stable, reversed_, failed = (find_case(ws, name) for name in ("stable", "reversed", "failed"))
    insert_decision(stable, "a", **cited(stable))

    for case, outcome, evidence in [
        (stable, "a", {}),
        (stable, "a", {"grant_id": cited(stable)["grant_id"]}),
        (stable, "a", {"judgment_id": cited(stable)["judgment_id"]}),
        (stable, "b", cited(stable)),
        (reversed_, "a", cited(reversed_)),
        (reversed_, "a", cited(stable)),
        (failed, "a", cited(failed)),
        (reversed_, "b", {"resolution_id": Resolution.objects.get().pk}),
        (find_case(ws, "labelled"), "a", {"resolution_id": Resolution.objects.get().pk}),
        (reversed_, "a", {"resolution_id": 10**9}),
    ]:
        with pytest.raises(IntegrityError):
            insert_decision(case, outcome, **evidence)

    with pytest.raises(IntegrityError), transaction.atomic():
        Resolution.objects.create(review=Review.objects.get(case=reversed_), kind="consensus", verdict="a")
    with pytest.raises(IntegrityError), transaction.atomic():
        Routing.objects.filter(case=reversed_).update(decision=stable.routing.decision)
    stop(ws)
    with pytest.raises(IntegrityError):
        insert_decision(stable, "a", **cited(stable))


@pytest.mark.django_db
@pytest.mark.parametrize(
    "table",
    [
        *("judges_judge", "judges_judgment", "criteria_criteriaversion", "labeling_rating", "labeling_resolution"),
        *("decisions_decision", "audit_event", "policies_policyversion"),
    ],
)
def test_history_refuses_update_and_delete(table):
    b.send(b.workspace(), [b.record(labels=[{"rater": "r", "verdict": "pass"}])])
    for statement in (f"UPDATE {table} SET id = id", f"DELETE FROM {table}"):
        with pytest.raises(DatabaseError, match="Cannot"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)


@pytest.mark.django_db
def test_nothing_is_approved_when_every_deadline_has_passed():
    ws = b.workspace()
    b.send(ws, [b.record(hard_types=["x"]), b.record(verdict=None), b.record(impact="high"), b.record(judgments=None)])
    b.rate_next(b.member(ws, "reviewer"), ws, "pass")
    with time_machine.travel(timezone.now() + timedelta(days=400)):
        assert status(ws)["pending"] == 4
        b.send(ws, [b.record("after the grant lapsed")])
        assert b.reasons(ws, "after the grant lapsed") == ["no_authority"]
        for job in declared():
            if job.every and job.name.startswith(("review.routing", "review.queue", "review.labels")):
                job()
        assert (status(ws)["pending"], status(ws)["auto_pass"], Decision.objects.count()) == (5, "none", 0)


@on_own_connections
def test_twenty_raters_on_three_seats_give_three_ratings():
    ws = b.workspace(raters=3)
    b.send(ws, [b.record("c", hard_types=["x"])])
    raters = [b.member(ws, "reviewer") for _ in range(20)]
    results = at_once(*(partial(b.rate_next, rater, ws, "fail") for rater in raters))
    assert sorted(type(result).__name__ for result in results) == ["NoneType"] * 17 + ["Rating"] * 3
    assert Rating.objects.values("rater").distinct().count() == 3
    assert b.decision(ws, "c") == ("fail", "people")


@on_own_connections
def test_the_last_two_raters_at_once_give_one_resolution():
    ws = b.workspace()
    raters = [b.member(ws, "reviewer") for _ in range(2)]
    for number in range(1, 9):
        b.send(ws, [b.record(hard_types=["x"])])
        answer = LabelRecord(rater="r", verdict="pass")
        submits = [
            partial(
                submit_rating,
                actor=rater,
                workspace=ws,
                seat_id=claim_seat(actor=rater, workspace=ws).pk,
                answer=answer,
            )
            for rater in raters
        ]
        first, second, repeated = at_once(*submits, submits[0])
        assert first == repeated != second
        assert (Rating.objects.count(), Resolution.objects.count(), Decision.objects.count()) == (
            2 * number,
            number,
            number,
        )
    assert verify().problems == []


@on_own_connections
def test_a_decision_that_races_a_suspension_is_refused_once_that_commits():
    ws = b.workspace()
    b.send(ws, [b.record("earlier")])
    case = find_case(ws, "earlier")
    racers = partial(b.send, ws, [b.record("racing")]), partial(insert_decision, case, "pass", **cited(case))
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            stop(ws)
            racing = pool.submit(at_once, *racers)
            wait_for_blocked(2)
        _, raw = racing.result()
    assert isinstance(raw, IntegrityError)
    assert (b.decision(ws, "racing"), b.reasons(ws, "racing")) == (None, ["no_authority"])


def wait_for_blocked(count):
    for _ in range(600):
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
                " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )
            if cursor.fetchone()[0] >= count:
                return
        time.sleep(0.05)
    pytest.fail("the deciding transactions never waited for the suspension")


@on_own_connections
def test_the_same_records_sent_four_times_at_once_are_stored_once():
    ws = b.workspace()
    records = [b.record(f"c{number}", labels=[{"rater": "r", "verdict": "pass"}]) for number in range(30)]
    results = at_once(*[partial(b.send, ws, records, rights=["gold"])] * 4)
    assert sum(result.new_cases for result in results) == 30
    assert (Judgment.objects.count(), Rating.objects.count(), Decision.objects.count()) == (30, 30, 30)
