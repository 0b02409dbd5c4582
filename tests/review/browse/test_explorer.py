import json
from datetime import timedelta

import pytest
from django.db.models import Q
from django.utils import timezone

from calibration.gold.models import GoldCase, GoldSet
from calibration.trust.labels import with_labels
from judgegov.base.jobs.tasks import take_turn
from review.browse import bulk
from review.cases.queries import find_case
from review.cases.search import queries as search
from review.cases.search.tasks import index_words
from review.routing import waiting
from review.routing.facts import current_lineup
from review.routing.models import Routing
from tests import builders as b
from tests.review.browse.test_cases import call, listed
from tests.review.browse.test_filters import judged

pytestmark = pytest.mark.django_db
PRO = {"metadata.plan": "pro"}


@pytest.fixture
def ws():
    ws = b.workspace(slug="w", raters=1)
    pro, label = {"metadata": {"plan": "pro"}}, [{"rater": "one", "verdict": "fail"}]
    b.send(ws, [b.record("a", **pro), b.record("b", **pro), b.record("rated", labels=label, **pro)], public="made up")
    b.send(ws, [b.record("free")], public="made up")
    return ws


@pytest.fixture
def client(ws):
    return b.api(b.member(ws, "admin"))


def act(client, action, name="", conditions=PRO):
    """Returns how many cases it changed."""
    started = call(client, "case-actions/", {"action": action, "name": name, "filter": conditions}).json()
    take_turn(started["id"])
    ended = call(client, f"case-actions/{started['id']}/").json()
    assert ended["job"]["state"] == "finished"
    return ended["changed"]


def test_all_that_match_are_tagged_in_sets(client, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH", 2)
    assert (act(client, "tag", "odd"), act(client, "tag", "odd")) == (3, 0)
    assert act(client, "untag", "odd", {"people": "fail"}) == 1
    assert (listed(client, "tag=odd"), listed(client, "tag=-")) == (["a", "b"], ["free", "rated"])


def test_cases_sent_by_hand_are_rated_blind_and_are_no_evidence(ws):
    sender, colleague = b.member(ws, "admin", "reviewer"), b.member(ws, "reviewer")
    assert act(b.api(sender), "review") == 2
    assert b.decision(ws, "a") == ("pass", "judge")
    assert b.rate_next(sender, ws, "pass") is None
    b.drain(ws, [colleague], "fail")
    assert b.decision(ws, "a") == ("fail", "people")
    counted = with_labels(ws).filter(people__isnull=False).values_list("case__external_id", flat=True)
    assert list(counted) == ["rated"]


def test_matching_cases_go_to_a_stress_set_a_suite_and_a_file(ws, client):
    assert (act(client, "gold", "misses"), act(client, "suite", "regressions")) == (1, 3)
    assert GoldCase.objects.get(gold_set__purpose="stress").case.external_id == "rated"
    lines = b"".join(call(client, "case-exports/", {"filter": PRO}).streaming_content).splitlines()
    assert [json.loads(line)["id"] for line in lines] == ["a", "b", "rated"]
    GoldSet.objects.create(workspace=ws, name="random", purpose="representative")
    for body in ({"action": "gold", "name": "random"}, {"action": "tag"}, {"filter": {"metdata.plan": "pro"}}):
        asked = {"action": "tag", "name": "" if body == {"action": "tag"} else "x", "filter": PRO} | body
        assert call(client, "case-actions/", asked).status_code == 400


def test_a_view_is_saved_replaced_and_deleted(ws, client):
    call(client, "views/", {"name": "Pro", "filter": {"domain": "x"}})
    view = call(client, "views/", {"name": "Pro", "filter": PRO}).json()
    assert call(client, "views/").json()["results"] == [view]
    assert call(client, "case-counts/", {"filter": view["filter"]}).json() == {"count": 3, "unsearched": 0}
    assert client.delete(f"/api/v1/workspaces/w/views/{view['id']}/").status_code == 204
    b.browser(b.member(ws, "admin")).post("/w/w/cases/views/", {"name": "a\0", "filter": "q=a"})
    assert not ws.saved_views.exists()


def test_a_search_that_the_index_cannot_finish_says_so_and_is_not_acted_on(ws, client, monkeypatch):
    monkeypatch.setattr(search, "READ_UNINDEXED", 1)
    answer = call(client, "cases/?q=question")
    assert ([case["id"] for case in answer.json()["results"]], answer["Unsearched-Cases"]) == (["free"], "3")
    assert "yet to reach 3 cases" in b.browser(b.member(ws, "auditor")).get("/w/w/cases/?q=question").text
    assert call(client, "case-actions/", {"action": "review", "filter": {"q": "question"}}).status_code == 409
    index_words()
    assert "Unsearched-Cases" not in call(client, "cases/?q=question")


def test_a_rule_is_forecast_from_the_newest_cases():
    ws, now = b.workspace(slug="w"), timezone.now()
    days = [(now - timedelta(days=back)).isoformat() for back in (0, 1, 2)]
    b.send(ws, [b.record(created_at=day, metadata={"plan": "pro"}) for day in days])
    b.send(ws, [b.record(created_at=days[1], metadata={"plan": "pro"}, hard_types=["x"]), b.record(created_at=days[1])])
    found = call(b.api(b.member(ws, "auditor")), "routing/rule-forecasts/", {"filter": PRO}).json()
    assert [found[key] for key in ("tried", "matching", "added", "cases_per_day")] == [5, 4, 3, 2]
    assert found["hours_per_day"] == pytest.approx(1.5 * 2 * 120 / 3600)


def test_the_list_and_the_panel_hide_verdicts_from_someone_who_may_rate():
    ws = b.workspace(slug="w", audit_rate=1)
    b.send(ws, [b.record("c", judgments=judged(score=0.731, reason="JUDGE-SAID"), metadata={"k": "SECRET"})])
    pages = ["/w/w/cases/", f"/w/w/cases/{find_case(ws, 'c').pk}/panel/"]
    for roles, shown in ((["auditor"], True), (["auditor", "reviewer"], False)):
        browser = b.browser(b.member(ws, *roles))
        text = "".join(browser.get(page).text for page in pages)
        assert {word in text for word in ("Pass (0.731)", "JUDGE-SAID", "SECRET")} == {shown}


def test_an_erased_case_loses_its_tags_and_no_filter_finds_its_words(ws, client):
    act(client, "tag", "odd")
    assert call(client, "erasures/", {"cases": {"ids": ["a"]}}).status_code < 300
    assert listed(client, "tag=odd") == listed(client, "metadata.plan=pro") == ["b", "rated"]
    assert act(client, "tag", "odd", {}) == 1


def test_a_case_sent_by_hand_joins_the_sample_only_when_its_draw_is_reached(monkeypatch):
    """Leaving it out for good would take the errors that somebody spotted out of the judge's evidence."""
    ws = b.workspace(slug="w", raters=1)
    b.send(ws, [b.record(name) for name in ("first", "second", "third")])
    for draw, name in enumerate(("first", "second", "third"), 1):
        Routing.objects.filter(case__external_id=name).update(turn="waiting", draw=draw / 10)
    monkeypatch.setattr(waiting, "_still_waits", lambda lineup: Q(pk__isnull=False))
    client, reviewer = b.api(b.member(ws, "admin")), b.member(ws, "reviewer")

    def audited_after_sending(name):
        act(client, "review", conditions={"q": name})
        b.drain(ws, [reviewer], "fail")
        waiting.extend_sample(ws, Routing.objects.filter(workspace=ws), current_lineup(ws))
        return listed(client, "audited=true")

    assert audited_after_sending("second") == []
    assert audited_after_sending("first") == ["first", "second"]
