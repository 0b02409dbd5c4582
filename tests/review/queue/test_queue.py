from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from judgegov.base.access.actions import set_roles
from judgegov.base.access.roles import OPERATOR
from judgegov.base.inbox.actions import inbox_of
from judgegov.base.inbox.models import Notice
from review.labels.deadlines import DeadlinePolicy
from review.labels.models import DomainLimit, Review
from review.labels.seats import claim_seat, recuse
from review.queue.actions import reassign
from review.queue.queries import summary
from review.queue.tasks import watch_deadlines
from review.rating.adjudication import next_to_adjudicate
from review.rating.raters import limit_domains
from review.routing.models import Decision
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.fixture
def clock(time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    return time_machine


def escalate(ws, *ids, **fields):
    b.send(ws, [b.record(id, verdict=None, **fields) for id in ids])


def review_of(id):
    return Review.objects.get(case__external_id=id)


def next_case(actor, ws):
    return claim_seat(actor=actor, workspace=ws).review.case.external_id


def listed(actor, ws, query=""):
    return b.api(actor).get(f"/api/v1/workspaces/{ws}/queue/?{query}").json()["results"]


def notices(kind):
    return list(Notice.objects.filter(kind=kind).order_by("id").values_list("text", flat=True))


def test_the_strictest_matching_terms_apply():
    ws = b.workspace()
    rules = [{"domain": "legal", "hours": 8, "raters": 3}, {"reason": "no_verdict", "hours": 2, "priority": 70}]
    b.set_policy(ws, DeadlinePolicy, rules=rules)
    escalate(ws, "both", domain="legal")

    review = review_of("both")

    assert (review.deadline - review.opened_at, review.priority, review.raters) == (timedelta(hours=2), 70, 3)


def test_a_breach_raises_priority_once_and_alerts_but_decides_nothing(clock):
    ws = b.workspace()
    admin, rater = b.member(ws, "admin"), b.member(ws, "reviewer")
    escalate(ws, "old", impact="low")
    clock.shift(timedelta(hours=60))
    watch_deadlines()
    assert (notices("due_soon"), notices("breach")) == (["The deadline is near on 1 review."], [])

    clock.shift(timedelta(hours=13))
    escalate(ws, "new", impact="medium")
    assert summary(ws)["overdue"] == 1
    for _ in range(2):
        watch_deadlines()
        clock.shift(timedelta(hours=2))

    assert (review_of("old").priority, next_case(rater, ws)) == (25, "old")
    assert (len(notices("breach")), len(notices("due_soon"))) == (1, 1)
    assert not Decision.objects.exists()
    for person in (admin, rater):
        for delivery in person.user.deliveries.all():
            assert b.browser(person).post(f"/inbox/{delivery.pk}/", follow=True).status_code == 200


def test_a_breach_in_the_quiet_hour_is_announced_after_it(clock):
    ws = b.workspace()
    admin = b.member(ws, "admin")
    escalate(ws, "first", impact="high")
    clock.shift(timedelta(minutes=20))
    escalate(ws, "second", "third", impact="high")
    counts = []
    for minutes in (225, 20, 45):
        clock.shift(timedelta(minutes=minutes))
        watch_deadlines()
        counts.append(len(notices("breach")))

    assert counts == [1, 1, 2]
    assert "3 reviews" in admin.user.deliveries.get(notice__kind="breach", read_at=None).notice.text


def test_adjudicators_hear_of_a_split():
    ws = b.workspace()
    adjudicator = b.member(ws, "adjudicator")
    b.send(ws, [b.record(labels=[{"rater": "x", "verdict": "pass"}, {"rater": "y", "verdict": "fail"}])])

    watch_deadlines()

    delivery = adjudicator.user.deliveries.get()
    assert b.browser(adjudicator).post(f"/inbox/{delivery.pk}/", follow=True).status_code == 200


def test_reviews_that_the_present_people_can_not_staff():
    ws = b.workspace()
    admin = b.member(ws, "admin")
    escalate(ws, "split", domain="billing")
    escalate(ws, "legal", domain="legal")
    escalate(ws, "fine", domain="billing")
    assert summary(ws)["unstaffed"] == 3
    both, limited = b.member(ws, "reviewer", "adjudicator"), b.member(ws, "reviewer")
    DomainLimit.objects.create(workspace=ws, user=limited.user, domains=["billing"])
    b.rate_next(both, ws, "pass")
    b.rate_next(limited, ws, "fail")

    assert [row["case"] for row in listed(admin, ws, "attention=unstaffed")] == ["split", "legal"]
    b.member(ws, "reviewer", "adjudicator")
    assert summary(ws)["unstaffed"] == 0


def test_bulk_changes_reach_the_seats():
    ws = b.workspace(raters=1)
    admin, one, other = b.member(ws, "admin"), b.member(ws, "reviewer"), b.member(ws, "reviewer")
    escalate(ws, "a", "b")
    escalate(ws, "c", domain="legal")
    browser, url = b.browser(admin), f"/w/{ws}/queue/"

    browser.post(f"{url}?domain=legal", {"change": "priority", "priority": 90, "all_matching": "on"})
    assert next_case(one, ws) == "c"
    ids = [review_of(id).pk for id in "bc"]
    response = browser.post(url, {"change": "assignee", "assignee": other.user.username, "ids": ids}, follow=True)

    assert "1 review not changed" in response.text
    assert [row["case"] for row in listed(admin, ws, f"assignee={other.user.username}")] == ["b"]
    assert (next_case(other, ws), next_case(one, ws)) == ("b", "c")
    body = {"reviews": ids, "priority": 1}
    replies = [
        b.api(person).post(f"/api/v1/workspaces/{ws}/queue/priority/", body, "application/json")
        for person in (admin, b.member(ws, "auditor"), b.member(b.workspace(), "admin"))
    ]
    assert [reply.status_code for reply in replies] == [200, 403, 404]


def test_a_seat_kept_for_one_who_left_returns_to_everyone():
    ws = b.workspace(raters=1)
    leaver, stayer = b.member(ws, "reviewer"), b.member(ws, "reviewer")
    escalate(ws, "kept")
    reassign(actor=OPERATOR, workspace=ws, review_ids=[review_of("kept").pk], username=leaver.user.username)
    watch_deadlines()
    assert claim_seat(actor=stayer, workspace=ws) is None

    set_roles(actor=OPERATOR, workspace=ws, user=leaver.user, roles=["auditor"])
    watch_deadlines()

    assert next_case(stayer, ws) == "kept"


def test_the_queue_tells_a_possible_rater_no_reason():
    ws = b.workspace()
    escalate(ws, "one", "two")
    blind, auditor = b.member(ws, "admin", "reviewer"), b.member(ws, "auditor")

    assert [(row["kind"], row["reasons"]) for row in listed(blind, ws)] == [(None, None)] * 2
    assert listed(blind, ws, "reason=no_verdict") == []
    assert [row["case"] for row in listed(auditor, ws, "reason=no_verdict&q=question+TWO&age=hour")] == ["two"]


def test_the_page_costs_the_same_queries_however_many_rows():
    ws = b.workspace()
    browser, counts = b.browser(b.member(ws, "admin")), []
    for ids in (["first"], [f"more-{n}" for n in range(40)]):
        escalate(ws, *ids)
        with CaptureQueriesContext(connection) as queries:
            assert browser.get(f"/w/{ws}/queue/").status_code == 200
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_a_long_queue_counts_its_front_until_asked_for_all(monkeypatch):
    monkeypatch.setattr("review.queue.queries.FRONT", 2)
    ws = b.workspace()
    escalate(ws, "a", "b", "c")
    browser = b.browser(b.member(ws, "admin"))

    front, whole = (browser.get(f"/w/{ws}/queue/{query}") for query in ("", "?count=all"))

    assert [page.context["summary"]["unstaffed"] for page in (front, whole)] == [2, 3]
    assert ["Count them all" in page.text for page in (front, whole)] == [True, False]
    assert len(front.context["reviews"]) == 3


def split(ws, count):
    raters = [b.member(ws, "reviewer", "adjudicator"), b.member(ws, "reviewer")]
    escalate(ws, *(f"split-{n}" for n in range(count)))
    for rater, verdict in zip(raters, ("pass", "fail"), strict=True):
        b.drain(ws, [rater], verdict)
    return raters[0]


def told(actor):
    return [each.notice.text for each in inbox_of(actor).filter(notice__kind="reassigned")]


def test_an_adjudication_is_assigned_and_whoever_gains_or_loses_work_is_told():
    ws = b.workspace()
    rater, one, other = split(ws, 2), b.member(ws, "adjudicator"), b.member(ws, "adjudicator")
    first, last = Review.objects.order_by("id")

    def assign(review, actor):
        return reassign(actor=OPERATOR, workspace=ws, review_ids=[review.pk], username=actor.user.username).changed

    assert (assign(last, rater), assign(last, one)) == (0, 1)
    assert (next_to_adjudicate(one, ws), next_to_adjudicate(other, ws)) == (last, first)
    assign(last, other)
    assert told(one) == [
        "No longer assigned to you: 1 review to adjudicate.",
        "Assigned to you: 1 review to adjudicate.",
    ]
    page = b.browser(b.member(ws, "admin")).get(f"/w/{ws.slug}/queue/?assignee={other.user.username}")
    assert [each.assigned_to for each in page.context["reviews"]] == [[other.user.username]]
    set_roles(actor=OPERATOR, workspace=ws, user=other.user, roles=["auditor"])
    escalate(ws, "fresh")
    assign(review_of("fresh"), rater)
    watch_deadlines()
    assert told(rater) == ["Assigned to you: 1 review to rate."]
    assert not Review.objects.exclude(adjudicator=None).exists()


def test_overdue_work_shows_in_hours_and_the_inbox_counts_all_of_it(clock):
    ws = b.workspace()
    admin, adjudicator = b.member(ws, "admin"), b.member(ws, "adjudicator")
    split(ws, 2)
    escalate(ws, "unrated")
    for more in (["late"], []):
        clock.shift(timedelta(days=9))
        watch_deadlines()
        escalate(ws, *more)
    hours = b.api(admin).get(f"/api/v1/workspaces/{ws.slug}/capacity/").json()["backlog_hours"]
    assert hours == pytest.approx({"rating": 4 / 30, "adjudication": 2 / 30, "overdue": 6 / 30})
    page = b.browser(admin).get(f"/w/{ws.slug}/capacity/").content.decode()
    assert "adjudication, 2 overdue" in page
    assert not any(words in page for words in ("Hours worked", "Hours to be in time", "no backlog"))
    assert Notice.objects.filter(kind="breach").latest("id").text == "Deadline missed on 4 reviews, still pending."
    assert inbox_of(adjudicator).get(notice__kind="adjudication_overdue").notice.text.endswith("2 reviews.")


def test_a_refused_reassignment_names_its_cause():
    ws = b.workspace(raters=1)
    admin, person, limited = b.member(ws, "admin"), b.member(ws, "reviewer"), b.member(ws, "reviewer")
    escalate(ws, "taken", "skipped", "conflict")
    claim_seat(actor=b.member(ws, "reviewer"), workspace=ws)
    for name, kind in (("skipped", "skip"), ("conflict", "conflict")):
        recuse(actor=person, case=review_of(name).case, kind=kind)
    limit_domains(actor=admin, workspace=ws, username=limited.user.username, domains=["billing"])
    ids = [review_of(name).pk for name in ("taken", "skipped", "conflict")]

    def causes(actor):
        asked = {"reviews": [*ids, 10**9], "assignee": actor.user.username}
        answer = b.api(admin).post(f"/api/v1/workspaces/{ws}/queue/assignee/", asked, "application/json").json()
        return [each["cause"] for each in answer["unchanged"]]

    assert causes(person) == ["seats_taken", "barred", "conflict", "finished"]
    assert (causes(limited)[0], causes(b.member(ws, "adjudicator"))[0]) == ("domain", "not_reviewer")
    form = {"ids": ids, "assignee": person.user.username}
    assert "conflict of interest" in b.browser(admin).post(f"/w/{ws}/queue/", form, follow=True).text


@pytest.mark.parametrize("provisional", [False, True])
def test_the_page_promises_a_raise_only_where_a_missed_deadline_gives_one(clock, provisional):
    ws = b.workspace(provisional=provisional)
    b.send(ws, [b.record("late", hard_types=["leap"] if provisional else [])])
    before = review_of("late").priority
    clock.shift(timedelta(days=9))
    watch_deadlines()
    promised = "raises the review" in b.browser(b.member(ws, "admin")).get(f"/w/{ws}/queue/").text
    assert promised == (review_of("late").priority > before) == provisional


def test_a_search_says_what_the_index_has_yet_to_reach_and_changes_nothing_in_bulk(monkeypatch):
    monkeypatch.setattr("review.cases.search.queries.READ_UNINDEXED", 1)
    admin = b.member(ws := b.workspace(slug="w", provisional=False), "admin")
    b.send(ws, [b.record(name, input="A refund") for name in ("old", "new")])
    found = b.api(admin).get("/api/v1/workspaces/w/queue/?q=refund")
    assert ([each["case"] for each in found.json()["results"]], found["Unsearched-Cases"]) == (["new"], "1")
    assert "partial" in b.browser(admin).get("/w/w/queue/?q=refund").text
    b.browser(admin).post("/w/w/queue/?q=refund", {"change": "priority", "priority": 77, "all_matching": "on"})
    assert not ws.reviews.filter(priority=77).exists()
