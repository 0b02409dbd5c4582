"""Complete claims, and adjudicators without a stake."""

import json

import pytest

from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Forbidden
from review.cases.queries import find_case
from review.cases.records import LabelRecord
from review.labels.models import Rating, Review
from review.labels.seats import claim_seat
from review.queue.actions import reassign
from review.queue.queries import summary
from review.queue.tasks import watch_deadlines
from review.rating.actions import adjudicate
from review.rating.adjudication import colleagues_on, next_to_adjudicate, reviews_to_adjudicate
from review.routing.rerouting import reopen
from tests import builders as b
from tests.review.cases.test_conversations import CLAIMS

pytestmark = pytest.mark.django_db
RULING = LabelRecord(rater="x", verdict="pass", reason="It holds.")
OPENS = {"quote": "It opens at nine.", "verdict": "supported", "source": "1"}


@pytest.mark.parametrize(
    ("marks", "on_page", "by_api"),
    [
        ({}, False, True),
        ({"claims": [OPENS]}, False, False),
        ({"claims": [OPENS], "no_claims": ["Hello."]}, False, False),
        ({"claims": [{"quote": "It opens at ten.", "verdict": "unsupported"}]}, False, True),
        ({"claims": [OPENS, {**OPENS, "quote": "opens at ten"}], "no_claims": ["Hello."]}, True, True),
    ],
)
def test_the_server_takes_no_rating_that_vouches_for_unchecked_sentences(marks, on_page, by_api):
    ws, answer = b.workspace(table=CLAIMS), {"scores": {"grounding": 5}, **marks}
    b.send(ws, [b.record(answer="Hello. It opens at nine. It opens at ten.", impact="high")])
    person, program = b.member(ws, "reviewer"), b.member(ws, "reviewer")
    first, second = (claim_seat(actor=each, workspace=ws).pk for each in (person, program))
    b.browser(person).post(f"/w/{ws}/rate/{first}/", {"answer": json.dumps(answer)})
    b.api(program).post(f"/api/v1/workspaces/{ws}/assignments/{second}/rating/", answer, "application/json")
    assert [Rating.objects.filter(seat=seat).exists() for seat in (first, second)] == [on_page, by_api]


def split(ws, *raters):
    for rater, verdict in zip(raters or [b.member(ws, "reviewer") for _ in range(2)], ("pass", "fail"), strict=True):
        b.rate_next(rater, ws, verdict)
    return Review.objects.get(state="adjudication")


def assert_barred(ws, actor, review):
    assert not reviews_to_adjudicate(actor, ws).exists()
    refusal = reassign(actor=OPERATOR, workspace=ws, review_ids=[review.pk], username=actor.user.username)
    assert refusal.unchanged == {review.pk: "rated"}
    with pytest.raises(Forbidden):
        adjudicate(actor=actor, workspace=ws, review_id=review.pk, answer=RULING)


def test_a_reopened_case_is_not_adjudicated_by_someone_who_rated_it_before():
    ws = b.workspace()
    both, neutral = b.member(ws, "reviewer", "adjudicator"), b.member(ws, "adjudicator")
    b.send(ws, [b.record("c", impact="high")])
    first = split(ws, both, b.member(ws, "reviewer"))
    adjudicate(actor=neutral, workspace=ws, review_id=first.pk, answer=RULING, ending="no_consensus")
    reopen(actor=OPERATOR, case=find_case(ws, "c"))
    assert_barred(ws, both, second := split(ws))
    assert list(reviews_to_adjudicate(neutral, ws)) == [second]


@pytest.mark.parametrize("name", ["Senior", "senior@example.com"])
def test_nor_by_someone_whose_label_was_imported(name):
    ws = b.workspace()
    senior = b.member(ws, "adjudicator", name="senior")
    senior.user.email = "senior@example.com"
    senior.user.save()
    b.send(ws, [b.record(labels=[{"rater": name, "verdict": "pass"}, {"rater": "other", "verdict": "fail"}])])
    assert_barred(ws, senior, Review.objects.get())
    assert summary(ws)["unstaffed"] == 1


def test_a_declared_conflict_frees_the_case_at_once():
    ws = b.workspace()
    first, second = b.member(ws, "adjudicator"), b.member(ws, "adjudicator")
    b.send(ws, [b.record(impact="high")])
    review, browser = split(ws), b.browser(first)
    reassign(actor=OPERATOR, workspace=ws, review_ids=[review.pk], username=first.user.username)
    browser.get(f"/w/{ws}/adjudicate/{review.pk}/")
    browser.post(f"/w/{ws}/adjudicate/{review.pk}/aside/", {"kind": "conflict", "reason": "I wrote it."})
    assert (colleagues_on(second, [review.pk]), next_to_adjudicate(second, ws)) == ({}, review)


def test_a_case_without_consensus_is_reported_and_shows_in_the_queue_until_it_is_reopened():
    ws = b.workspace()
    owner, url = b.member(ws, "evaluation_owner"), f"/api/v1/workspaces/{ws}"
    b.send(ws, [b.record("c", impact="high"), b.record("decided")])
    ruling = {"review_id": split(ws).pk, "answer": RULING, "ending": "no_consensus"}
    adjudicate(actor=b.member(ws, "adjudicator"), workspace=ws, **ruling)
    for _ in range(2):
        watch_deadlines()
    notice, api, browser = owner.user.deliveries.get(notice__kind="stalled").notice, b.api(owner), b.browser(owner)
    assert "Reopen" in browser.get(notice.path).text
    assert notice.path in browser.get(f"/w/{ws}/queue/").text
    (listed,) = api.get(f"{url}/cases/?stalled=true").json()["results"]
    assert (listed["id"], api.get(f"{url}/queue/summary/").json()["stalled"]) == ("c", 1)
    assert listed["masked"] is False
    api.post(f"{url}/reopenings/c/")
    assert api.get(f"{url}/queue/summary/").json()["stalled"] == 0
