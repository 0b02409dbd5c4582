"""Reading, sorting and counting."""

import json

import pytest

from calibration.stats.rates import rate
from judgegov.base.access.models import Role
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.base.jobs.tasks import take_turn
from judgegov.workspaces.actions import create_workspace
from review.criteria.actions import publish, save_criterion
from review.criteria.queries import current_criteria
from review.labels.models import Review
from review.labels.seats import claim_seat
from review.notes.actions import sort_notes
from review.notes.counting import Tally
from review.notes.models import SortedNote, SuggestedNote
from review.notes.queries import notes_of
from review.notes.suggesting import ask_model, suggest_by_words, suggested_by_model
from review.privacy.erasure import erase
from review.rating.actions import save_draft
from review.rating.assignments import Answer
from tests import builders as b
from tests.calibration.kinds.scenes import NOTES, fault_of, note_ids, read, sort, unread
from tests.judging import called_judge
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


def post(client, path, **body):
    return client.post(path, body, content_type="application/json")


@pytest.mark.parametrize(("kind", "verdict", "record"), [("pointwise", "fail", b.record), ("pairwise", "a", b.pair)])
def test_a_workspace_without_criteria_takes_a_verdict_and_a_note(kind, verdict, record):
    ws = create_workspace(actor=OPERATOR, slug="w", kind=kind, starter="none")
    b.send(ws, [record("one")], public="made up")
    owner = b.member(ws, *Role)
    api, base = b.api(owner), "/api/v1/workspaces/w/"
    seat = post(api, f"{base}notes/assignments/").json()
    assert seat["criteria"] == []
    assert post(api, f"{base}assignments/{seat['id']}/rating/", verdict=verdict, reason="Curt.").status_code == 200
    assert [note["text"] for note in api.get(f"{base}notes/").json()["results"]] == ["Curt."]
    for page in ("notes", "criteria", "cases", "trust", "judges", "quality", "agreement", "queue", "evidence"):
        assert b.browser(owner).get(f"/w/w/{page}/", follow=True).status_code == 200, page


def test_a_share_counts_only_random_cases_and_what_is_unsorted_widens_it():
    ws, owner = unread()
    faults = [fault_of(case) for case in read(owner, ws, 12)]
    picked = ws.reviews.filter(state="open", case__external_id__startswith="rude").latest("case__routing__draw")
    picked.seats.update(reserved_for=owner.user)
    b.rate_next(owner, ws, "fail", reason=NOTES["rude"])
    rude, count = sort(owner, ws, "rude"), faults.count("rude")

    counted = Tally(owner, ws).of(rude)
    assert (counted.cases, counted.share.count, counted.share.n) == (count + 1, count, 12)
    assert counted.share.high == rate(12 - faults.count("fine"), 12).high
    sort(owner, ws, "refund"), sort(owner, ws, "slow")
    b.send(ws, [b.record(judgments=[]) for _ in range(40)])  # Some of these draw lower than any that was read.
    assert Tally(owner, ws).of(rude).share == rate(count, 12)


def test_it_says_when_new_cases_have_stopped_bringing_new_kinds():
    ws, owner = unread(42)
    read(owner, ws, 42)
    sort(owner, ws, "rude"), sort(owner, ws, "refund")
    assert not Tally(owner, ws).saturated
    sort(owner, ws, "slow")
    assert Tally(owner, ws).saturated
    last = notes_of(owner, ws).first().pk
    sort_notes(actor=owner, workspace=ws, note_ids=[last], name="Something new")
    assert not Tally(owner, ws).saturated


def test_kinds_are_split_renamed_and_merged():
    ws, owner = unread(12)
    read(owner, ws, 12)
    api, base, ids = b.api(owner), f"/api/v1/workspaces/{ws.slug}/kinds/", note_ids(owner, ws, "rude")

    def sizes():
        return {each["name"]: each["cases"] for each in api.get(base).json()["kinds"]}

    rude = post(api, base, name="Rude", notes=ids[:3]).json()["id"]
    post(api, base, name=" rude ", notes=ids)
    curt = post(api, base, name="Curt", notes=ids[:1], out_of=rude).json()["id"]
    assert sizes() == {"Rude": 3, "Curt": 1}
    for name, status in (("RUDE", 409), ("Rude to ann@example.com", 400), ("Short", 200)):
        assert api.patch(f"{base}{curt}/", {"name": name}, content_type="application/json").status_code == status
    post(api, f"{base}{rude}/merge/", into=curt)
    post(api, f"{base}{curt}/removals/", notes=ids[:1])
    assert sizes() == {"Short": 3}
    assert post(b.api(b.member(ws, Role.AUDITOR)), base, name="Mine").status_code == 403


def test_a_colleagues_note_is_hidden_while_you_may_still_rate_its_case():
    ws, owner = unread(6, raters=2)
    read(owner, ws, 6)
    rude, other = sort(owner, ws, "rude"), b.member(ws, Role.REVIEWER, Role.EVALUATION_OWNER)
    assert (notes_of(owner, ws).count(), notes_of(other, ws).count()) == (4, 0)
    assert Tally(other, ws).of(rude).cases == 0
    listed = f"/api/v1/workspaces/{ws.slug}/cases/?kind={rude.pk}"
    assert b.api(other).get(listed).json()["results"] == []
    with pytest.raises(Refused):
        sort_notes(actor=other, workspace=ws, note_ids=note_ids(owner, ws, "rude"), name="Mine")
    read(other, ws, 6)
    assert notes_of(other, ws).count() == 8
    assert {each["id"] for each in b.api(other).get(listed).json()["results"]} == {"rude-0", "rude-4"}


def test_a_program_gets_no_note_without_the_export_right():
    ws, owner = unread(12, rights=["gold"], basis="Ours.")
    read(owner, ws, 12)
    api, base = b.api(owner), f"/api/v1/workspaces/{ws.slug}/notes/"
    assert {(each["text"], each["withheld"]) for each in api.get(base).json()["results"]} == {("", "no_rights")}
    assert api.get(f"{base}suggestions/").json()["groups"] == []
    assert [len(group.notes) for group in suggest_by_words(owner, ws)] == [4, 2, 2]
    assert not ws.failure_kinds.exists()


def test_a_model_groups_only_what_may_leave_and_forgets_an_erased_note():
    ws, owner = unread(6, rights=["gold"], basis="Ours.")
    with Vendor(lambda shown: {"groups": [{"name": "Bad tone", "notes": [1, 2, 99]}]}) as vendor:
        judge = called_judge(ws, vendor, external=True)
        read(owner, ws, 6)
        with pytest.raises(Refused, match="external right"):
            ask_model(actor=owner, judge=judge)
        reasons = ["Curt.", "Snappy.", "Insults ann@example.com."]
        labelled = [b.record(labels=[{"rater": "x", "verdict": "fail", "reason": each}]) for each in reasons]
        ids = b.send(ws, labelled, rights=["external"], basis="Ours.").case_ids
        take_turn(ask_model(actor=owner, judge=judge).pk)
    [request] = vendor.requests
    assert set(json.loads(request.body["messages"][-1]["content"])["notes"].values()) == set(reasons[:2])
    assert [(group.name, len(group.notes)) for group in suggested_by_model(owner, ws)] == [("Bad tone", 2)]
    assert not SortedNote.stored.exists()
    erase(actor=OPERATOR, workspace=ws, case_ids=ids[:1])
    assert list(SuggestedNote.stored.values_list("group", flat=True)) == [""]


def test_only_reviews_that_nobody_has_started_move_to_new_criteria():
    ws, owner = unread(5, raters=2)
    colleague, drafter = b.member(ws, Role.REVIEWER), b.member(ws, Role.REVIEWER)
    seats = [list(review.seats.all()) for review in ws.reviews.order_by("pk")]
    for (seat, _), person in zip(seats, (colleague, colleague, drafter, owner), strict=False):
        type(seat).objects.filter(pk=seat.pk).update(reserved_for=person.user)
    rated = b.rate_next(colleague, ws, "pass").review_id
    in_hand, drafted, own = (claim_seat(actor=each, workspace=ws) for each in (colleague, drafter, owner))
    save_draft(actor=drafter, workspace=ws, seat_id=drafted.pk, answer=Answer(reason="Half a"))
    save_criterion(actor=owner, workspace=ws, key=None, criterion={"key": "tone", "pass_mark": 3})
    publish(actor=owner, workspace=ws)
    stayed = set(ws.reviews.exclude(criteria=current_criteria(ws)).values_list("pk", flat=True))
    assert stayed == {rated, in_hand.review_id, drafted.review_id}
    assert Review.objects.get(pk=own.review_id).criteria.number == 2
