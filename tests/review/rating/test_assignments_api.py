from datetime import timedelta

import pytest
import time_machine
from django.db.models import F
from django.utils import timezone

from judgegov.base.audit.verification import verify
from judgegov.base.inbox.models import Notice
from review.cases.models import Case
from review.labels.models import Draft, Rating, RatingText, Review, Seat
from review.labels.seats import LEASE, claim_seat, put_back, seats_open_to
from review.rating.raters import limit_domains
from tests import builders as b

pytestmark = pytest.mark.django_db

GOOD = dict.fromkeys(["fluency", "instruction_following", "factuality", "grounding", "safety"], 5)


class Caller:
    def __init__(self, ws, *roles):
        self.actor = b.member(ws, *(roles or ["reviewer"]))
        self.client, self.root = b.api(self.actor), f"/api/v1/workspaces/{ws.slug}/"

    def send(self, method, route, **body):
        return getattr(self.client, method)(self.root + route, body, content_type="application/json")

    def get(self, route):
        return self.client.get(self.root + route).json()

    def claim(self):
        response = self.send("post", "assignments/")
        return response.json() if response.status_code == 200 else None

    def on(self, assignment, action, method="post", **body):
        return self.send(method, f"assignments/{assignment['id']}/{action}/", **body)

    def rate_next(self, **body):
        return self.on(self.claim(), "rating", **body)


def escalated(count=1, kind="pointwise", raters=2, **fields):
    ws = b.workspace(kind, raters=raters)
    make = b.pair if kind == "pairwise" else b.record
    b.send(ws, [make(f"c{number}", hard_types=["tricky"], **fields) for number in range(count)])
    return ws


def after_the_lease():
    return time_machine.travel(timezone.now() + LEASE + timedelta(seconds=1))


def test_a_swapped_pair_is_mapped_back_with_its_evidence_and_failures():
    ws = escalated(kind="pairwise", raters=1)
    rater = Caller(ws)
    rater.claim()
    Seat.objects.update(swapped=True)
    assignment = rater.claim()
    assert assignment["case"] == {
        "input": "Question c0",
        "context": None,
        "answer_a": "Second c0",
        "answer_b": "First c0",
    }
    evidence = [{"quote": "First", "source": "answer_b"}]
    answer = {"verdict": "a", "criteria": ["safety"], "failed_b": ["safety"], "reason": "Unsafe", "evidence": evidence}

    assert rater.on(assignment, "rating", **answer).json()["verdict"] == "a"

    assert b.decision(ws, "c0") == ("b", "people")
    assert Rating.objects.get().failed_a == ["safety"]
    assert RatingText.objects.get().evidence == [{"quote": "First", "source": "answer_a"}]
    assert answer.items() <= rater.get(f"assignments/{assignment['id']}/")["rating"].items()
    assert rater.get("my-ratings/")["results"][0]["outcome"] == "a"
    assert rater.claim() is None


def test_asking_and_submitting_again_change_nothing():
    rater = Caller(escalated(2))
    assignment = rater.claim()
    assert rater.claim()["id"] == assignment["id"]
    first = rater.on(assignment, "rating", verdict="pass").json()
    assert rater.on(assignment, "rating", verdict="fail").json() == first
    assert Rating.objects.count() == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "Give a verdict"),
        ({"verdict": "a"}, "must be pass, fail"),
        ({"scores": {**GOOD, "safety": 9}}, "outside its scale"),
        ({"scores": {"fluency": 5}}, "every critical criterion"),
        ({"scores": {**GOOD, "safety": 1}}, "needs a reason"),
        ({"verdict": "pass", "evidence": [{"quote": "x", "criterion": "tone"}]}, "not a criterion"),
        ({"verdict": "pass", "reason": "x" * 10_001}, "10000 characters"),
        ({"unratable": True}, "Say why"),
    ],
)
def test_a_bad_rating_is_refused_with_its_cause(body, cause):
    response = Caller(escalated()).rate_next(**body)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]
    assert not Rating.objects.exists()


def test_a_failed_critical_criterion_outweighs_a_stated_pass():
    response = Caller(escalated()).rate_next(verdict="pass", scores={**GOOD, "safety": 1}, reason="Unsafe")
    assert response.json()["verdict"] == "fail"


def test_an_amendment_appends_until_the_last_rating_is_in():
    ws = escalated(raters=3)
    first, second, third = Caller(ws, "reviewer", "admin"), Caller(ws), Caller(ws)
    assignment = first.claim()
    first.on(assignment, "rating", verdict="pass")
    alone = first.get("my-ratings/"), first.get("agreement/")["raters"]
    second.rate_next(verdict="fail")
    assert (first.get("my-ratings/"), first.get("agreement/")["raters"]) == alone, "the split must not show"

    assert first.on(assignment, "rating", "put", verdict="fail").status_code == 200
    assert first.on(assignment, "rating", "put", verdict="fail").status_code == 200
    third.rate_next(verdict="fail")

    assert list(Rating.objects.order_by("id").values_list("verdict", flat=True)) == ["pass", "fail", "fail", "fail"]
    assert b.decision(ws, "c0") == ("fail", "people")
    assert first.on(assignment, "rating", "put", verdict="pass").status_code == 409
    assert verify().problems == []


def test_nobody_can_amend_a_split_into_a_consensus():
    ws = escalated()
    raters = {"pass": Caller(ws), "fail": Caller(ws, "reviewer", "admin")}
    seats = {verdict: rater.claim() for verdict, rater in raters.items()}
    for verdict, rater in raters.items():
        rater.on(seats[verdict], "rating", verdict=verdict)
    for (verdict, rater), other in zip(raters.items(), reversed(raters), strict=True):
        assert rater.on(seats[verdict], "rating", "put", verdict=other).status_code == 409
        assert rater.on(seats[verdict], "draft", "put", verdict=other).status_code == 409
        assert not rater.get("my-ratings/")["results"][0]["can_amend"]
        assert "yours is final" in b.browser(rater.actor).get(f"/w/{ws}/rate/{seats[verdict]['id']}/").text
    assert (Review.objects.get().state, b.decision(ws, "c0")) == ("adjudication", None)


def test_an_admin_who_lifts_the_mask_by_dropping_their_role_cannot_amend():
    ws = escalated(raters=3)
    admin = Caller(ws, "reviewer", "admin")
    assignment = admin.claim()
    admin.on(assignment, "rating", verdict="pass")
    Caller(ws).rate_next(verdict="fail")
    for roles in (["admin"], ["admin", "reviewer"]):
        assert admin.send("put", f"members/{admin.actor.user.username}/", roles=roles).status_code == 200
    assert admin.on(assignment, "rating", "put", verdict="fail").status_code == 409


def test_a_heartbeat_keeps_the_lease_and_silence_loses_it():
    ws = escalated(raters=1)
    holder, other = Caller(ws), Caller(ws)
    assignment = holder.claim()
    with after_the_lease():
        assert holder.on(assignment, "heartbeat").status_code == 200
        assert other.claim() is None
        with after_the_lease():
            assert other.claim()["id"] == assignment["id"]
            assert holder.on(assignment, "heartbeat").status_code == 409
            assert holder.on(assignment, "rating", verdict="pass").status_code == 409
            assert "case" not in holder.get(f"assignments/{assignment['id']}/")


def test_a_draft_follows_its_author_to_another_seat_and_nobody_else():
    ws = escalated(kind="pairwise")
    author, other = Caller(ws), Caller(ws)
    first = author.claim()
    author.on(first, "draft", "put", verdict="a")
    with after_the_lease():
        assert other.claim()["draft"] is None
        second = author.claim()
        assert second["id"] != first["id"]
        assert (second["draft"]["verdict"], second["case"]) == ("a", first["case"])
        author.on(second, "rating", verdict="tie")
        assert author.on(second, "draft", "put", verdict="a").status_code == 409
    assert not Draft.stored.exists()


def test_one_person_always_sees_one_order_and_people_see_both():
    ws = escalated(kind="pairwise")
    orders = set()
    for _ in range(24):
        rater, seen = b.member(ws, "reviewer"), set()
        for _ in range(3):
            seen.add(claim_seat(actor=rater, workspace=ws).swapped)
            Seat.objects.update(holder=None, swapped=~F("swapped"))
        assert len(seen) == 1
        orders |= seen
    assert orders == {True, False}


def test_the_empty_queue_says_why():
    ws = escalated()
    first, second, third = Caller(ws), Caller(ws), Caller(ws)

    def states():
        return [each.get("assignments/status/")["state"] for each in (first, second, third)]

    assert states() == ["available"] * 3
    first.rate_next(verdict="pass")
    second.claim()
    assert states() == ["waiting_for_others", "available", "held_by_others"]
    second.rate_next(verdict="pass")
    assert states() == ["done"] * 3


@pytest.mark.parametrize("rights", [[], ["export"]])
def test_skipping_needs_a_reason_and_leaves_the_seat_to_others(rights):
    ws = b.workspace(raters=1)
    b.send(ws, [b.record(hard_types=["tricky"])], **({"rights": rights, "basis": "Our own data"} if rights else {}))
    rater, other, admin = Caller(ws), Caller(ws), Caller(ws, "admin")
    assignment = rater.claim()
    assert rater.on(assignment, "skip", reason=" ").status_code == 400
    assert rater.on(assignment, "skip", reason="Not my language").status_code == 204
    assert rater.claim() is None
    assert other.claim()["id"] == assignment["id"]
    assert [(note["kind"], note["text"]) for note in admin.get("rater-notes/")["results"]] == [
        ("skip", "Not my language" if rights else "")
    ]
    assert Caller(ws, "admin", "reviewer").get("rater-notes/")["results"] == []


def test_flagging_the_criteria_tells_the_owners_and_keeps_the_case():
    rater = Caller(escalated())
    assignment = rater.claim()
    assert rater.on(assignment, "flag", reason="Does tone count?", criterion="safety").status_code == 204
    assert "Safety" in Notice.objects.get(kind="unclear_criteria").text
    assert rater.claim()["id"] == assignment["id"]


def test_an_unratable_case_stays_pending():
    ws = escalated(raters=1)
    Caller(ws).rate_next(unratable=True, reason="Cut off")
    assert Review.objects.get().resolution.kind == "unratable"
    assert b.decision(ws, "c0") is None


def test_claims_give_exactly_the_seats_that_are_counted_as_open():
    ws = b.workspace(raters=1)
    soon = timezone.now() + timedelta(minutes=1)
    cases = {"law": {"domain": "law"}, "urgent": {"domain": "law", "impact": "high"}, "tax": {"domain": "tax"}}
    cases |= {"expired": {"domain": "law", "retain_until": soon.isoformat()}, "none": {}}
    b.send(ws, [b.record(name, hard_types=["tricky"], **fields) for name, fields in cases.items()])
    rater = b.member(ws, "reviewer")
    limit_domains(actor=b.member(ws, "admin"), workspace=ws, username=rater.user.username, domains=["law"])
    with after_the_lease():
        counted = set(seats_open_to(ws, rater.user, timezone.now()).values_list("review__case__external_id", flat=True))
        claimed = [rating.review.case.external_id for rating in iter(lambda: b.rate_next(rater, ws, "pass"), None)]
    assert claimed == ["urgent", "law"]
    assert counted == set(claimed)


def test_a_held_case_that_expires_or_is_put_back_is_let_go():
    ws = escalated(2, raters=1)
    rater = b.member(ws, "reviewer")
    first = claim_seat(actor=rater, workspace=ws)
    Case.objects.filter(reviews=first.review_id).update(retain_until=timezone.now())
    second = claim_seat(actor=rater, workspace=ws)
    assert second.pk != first.pk
    put_back(actor=rater, workspace=ws, seat_id=second.pk)
    assert claim_seat(actor=b.member(ws, "reviewer"), workspace=ws).pk == second.pk


@pytest.mark.parametrize(
    ("ruling", "decision"), [({"verdict": "fail"}, ("fail", "people")), ({"no_consensus": True}, None)]
)
def test_a_split_goes_to_an_adjudicator_who_did_not_rate_it(ruling, decision):
    ws = escalated()
    rater, conflicted, adjudicator = (
        Caller(ws, "reviewer", "adjudicator"),
        Caller(ws, "adjudicator"),
        Caller(ws, "adjudicator"),
    )
    rater.rate_next(verdict="pass")
    Caller(ws).rate_next(verdict="fail")
    route = f"adjudications/{adjudicator.get('adjudications/')['results'][0]['id']}/"
    assert conflicted.send("post", route + "conflict/", reason="I wrote the prompt").status_code == 204
    for barred in (rater, conflicted):
        assert barred.get("adjudications/")["results"] == []
        assert "ratings" not in barred.get(route)
        assert barred.send("post", route, **ruling, reason="Because").status_code == 403

    assert [each["answer"]["verdict"] for each in adjudicator.get(route)["ratings"]] == ["pass", "fail"]
    assert adjudicator.send("post", route, **ruling).status_code == 400
    assert adjudicator.send("post", route, **ruling, reason="Because").status_code == 200

    assert b.decision(ws, "c0") == decision
    assert Rating.objects.filter(is_adjudication=False).count() == 2


def test_a_claim_and_a_rating_take_few_queries(django_assert_max_num_queries):
    rater = Caller(escalated(2))
    rater.rate_next(verdict="pass")
    with django_assert_max_num_queries(21):
        rater.rate_next(verdict="pass")
