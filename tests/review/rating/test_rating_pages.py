import json

import pytest
from django.urls import reverse

from review.labels.models import DomainLimit, Rating, Review, Seat
from tests import builders as b

pytestmark = pytest.mark.django_db

HTMX = {"HX-Request": "true"}


@pytest.fixture
def ws():
    ws = b.workspace()
    b.send(ws, [b.record(f"c{number}", hard_types=["tricky"], domain="law") for number in range(2)])
    return ws


def take_case(ws, actor):
    client = b.browser(actor)
    client.get(reverse("rate", args=[ws.slug]))
    return client, reverse("rate-seat", args=[ws.slug, Seat.objects.get(holder=actor.user, state="open").pk])


def submit(client, url, **answer):
    return client.post(url, {"answer": json.dumps(answer)}, headers=HTMX)


def test_one_request_submits_and_brings_the_next_case(ws, django_assert_max_num_queries):
    client, url = take_case(ws, b.member(ws, "reviewer"))
    with django_assert_max_num_queries(20):
        response = submit(client, url, verdict="pass")
    assert "Question c1" in response.text
    assert "<html" not in response.text


def test_a_repeat_is_harmless_and_only_a_rating_that_was_shown_is_amended(ws):
    client, url = take_case(ws, b.member(ws, "reviewer"))
    assert [submit(client, url, verdict=each).status_code for each in ("pass", "pass", "fail")] == [200, 200, 412]
    client.post(url, {"answer": '{"verdict": "fail"}', "seen": client.get(url).context["seen"]}, headers=HTMX)
    assert list(Rating.objects.order_by("id").values_list("verdict", flat=True)) == ["pass", "fail"]


@pytest.mark.parametrize("answer", ["", "[]", '{"reason": "\\u0000"}', '{"evidence": ["\\u0000"]}', '{"scores": 1}'])
def test_an_unreadable_answer_is_refused(ws, answer):
    client, url = take_case(ws, b.member(ws, "reviewer"))
    for route in (url, url + "draft/"):
        assert client.post(route, {"answer": answer}, headers=HTMX).status_code == 400


def test_another_raters_seat_shows_nothing(ws):
    client, url = take_case(ws, b.member(ws, "reviewer"))
    submit(client, url, verdict="fail", reason="My private view")
    assert "My private view" in client.get(url).text
    response = b.browser(b.member(ws, "reviewer")).get(url)
    assert response.status_code == 409
    assert "My private view" not in response.text


def test_pausing_frees_the_seat_and_the_waiting_page_takes_none(ws):
    client, url = take_case(ws, b.member(ws, "reviewer"))
    assert "2 cases are ready" in client.post(url + "aside/", {"kind": "pause"}, follow=True).text
    assert not Seat.objects.exclude(holder=None).exists()


def test_history_shows_how_a_case_ended(ws):
    rater, adjudicator = b.member(ws, "reviewer"), b.browser(b.member(ws, "adjudicator"))
    b.rate_next(rater, ws, "pass")
    b.rate_next(b.member(ws, "reviewer"), ws, "fail")
    history = reverse("my-ratings", args=[ws.slug])
    assert "Not resolved yet" in b.browser(rater).get(history).text
    url = reverse("adjudicate", args=[ws.slug, Review.objects.get(state="adjudication").pk])
    submit(adjudicator, url, verdict="fail", reason="The claim is unsupported")
    assert "adjudicated the other way" in b.browser(rater).get(history).text


def test_limiting_a_reviewer_takes_back_a_case_outside_their_domains(ws):
    b.send(ws, [b.record("tax", hard_types=["tricky"], domain="tax")])
    rater = b.member(ws, "reviewer")
    client, _ = take_case(ws, rater)
    form = {"username": rater.user.username, "domains": ["tax"]}
    page = b.browser(b.member(ws, "admin")).post(reverse("domain-limits", args=[ws.slug]), form, follow=True)
    assert "Nobody is given law" in page.text
    assert DomainLimit.objects.get().domains == ["tax"]
    assert "Question tax" in client.get(reverse("rate", args=[ws.slug])).text


def test_the_adjudicator_is_told_who_saw_the_pair_reversed():
    ws = b.workspace("pairwise")
    b.send(ws, [b.pair("p", "a", "b")])
    for verdict in "ab":
        b.rate_next(b.member(ws, "reviewer"), ws, verdict, reason="B is right")
    Seat.objects.update(swapped=False)
    Seat.objects.filter(pk=Seat.objects.earliest("id").pk).update(swapped=True)
    page = b.browser(b.member(ws, "adjudicator")).get(reverse("adjudicate", args=[ws.slug, Review.objects.get().pk]))
    assert page.text.count("Saw the pair reversed") == 1
