import html
import re
from datetime import UTC, datetime

import pytest

from calibration.trust.trends import pass_rates
from judgegov.base.jobs.tasks import take_turn
from tests import builders as b
from tests.calibration.quality.scenes import GOOD, Traffic, scores


@pytest.fixture
def ws():
    """The judge passes everything. In the second week people fail half of v2's billing answers, on safety."""
    ws, records = b.workspace(), []
    for day, release in ((2, "v1"), (9, "v2")):
        for domain in ("billing", "cards", ""):
            for number in range(10):
                verdict = "fail" if (release, domain) == ("v2", "billing") and number % 2 else "pass"
                said = {"judgments": [{"judge": "live", "scores": GOOD}]}
                said["labels"] = [{"rater": "model-labelled", "verdict": verdict, "scores": scores(verdict, "safety")}]
                at = datetime(2026, 3, day + number % 7, tzinfo=UTC).isoformat()
                records.append(
                    b.record(release=release, created_at=at, **said) | ({"domain": domain} if domain else {})
                )
    b.send(ws, records)
    return ws


def test_groupings_and_filters_combine(ws, run):
    def rates(*arguments):
        return {tuple(each["slice"].values()): each["pass_rate"] for each in run("quality", ws, *arguments)["groups"]}

    assert rates("--domain", "billing") == {("2026-03-02",): 1, ("2026-03-09",): 0.5}
    assert rates("--by", "domain", "--release", "v2") == {("",): 1, ("billing",): 0.5, ("cards",): 1}
    assert rates("--by", "release", "--domain", "-", "--until", "2026-03-08") == {("v1",): 1}
    assert rates("--by", "release", "--criterion", "grounding") == {("v1",): 1, ("v2",): 1}
    found = rates("--by", "criterion", "--by", "week", "--domain", "billing")
    assert (len(found), {key for key, rate in found.items() if rate < 1}) == (10, {("safety", "2026-03-09")})
    assert {each["judge_pass_rate"] for each in run("quality", ws, "--by", "criterion")["groups"]} == {1}


def test_compare_takes_the_same_filters(ws, run):
    def difference(*arguments):
        return run("compare", ws, "v1", "v2", *arguments)["difference"]

    assert difference() == pytest.approx(-1 / 6)
    assert difference("--domain", "billing") == difference("--domain", "billing", "--criterion", "safety") == -0.5
    assert difference("--criterion", "fluency") == difference("--until", "2026-03-09", "--domain", "cards") == 0
    page = b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/releases/?a=v1&b=v2&domain=billing")
    assert page.context["result"].difference == -0.5


@pytest.mark.parametrize(("most_at_once", "jobs"), [(5000, 0), (10, 1)])
def test_labels_for_a_filtered_comparison_are_drawn_only_within_it(monkeypatch, most_at_once, jobs):
    monkeypatch.setattr("review.routing.widening.MOST_AT_ONCE", most_at_once)
    traffic = Traffic(ws := b.workspace(raters=1, watch_only=True))
    for release in ("v1", "v2"):
        traffic.send([0], 40, ["billing", "cards"], release=release)
    body = {"a": "v1", "b": "v2", "domain": "billing"}
    b.api(b.member(ws, "admin")).post(f"/api/v1/workspaces/{ws.slug}/compare/labels/", body, "application/json")
    assert ws.jobs.count() == jobs
    for job in ws.jobs.all():
        take_turn(job.pk)
    assert set(ws.reviews.values_list("case__domain", flat=True)) == {"billing"}


def test_it_is_the_overviews_estimate(run):
    traffic = Traffic(ws := b.workspace(raters=1, audit_rate=0.3, watch_only=True))
    traffic.send([1], 200, strictness=0.3)
    assert run("quality", ws)["overall"]["pass_rate"] is None
    traffic.rate()
    found, true = run("quality", ws)["overall"], pass_rates(ws).overall.true
    assert [found["pass_rate"], *found["interval"]] == pytest.approx([true.value, true.low, true.high])
    assert found["judge_pass_rate"] < found["interval"][0] < 0.88 < found["interval"][1]


@pytest.mark.parametrize("query", ["", "by=domain&then_by=week", "by=criterion&domain=-", "by=week&since=2026-03-04"])
def test_each_count_on_the_page_opens_its_cases(ws, query):
    client = b.browser(b.member(ws, "auditor"))
    links = re.findall(r'href="([^"]*/cases/\?[^"]*)">(\d+)<', client.get(f"/w/{ws.slug}/quality/?{query}").text)
    assert links
    for url, count in links[:3]:
        assert len(client.get(html.unescape(url)).context["page"].rows) == int(count)


def test_a_mistyped_filter_is_refused_by_name(ws):
    member = b.member(ws, "auditor")
    for query, known in {"domain=biling": "billing", "criterion=safe": "safety", "release=v3": "v2"}.items():
        answer = b.api(member).get(f"/api/v1/workspaces/{ws.slug}/quality/?{query}")
        assert (answer.status_code, known in answer.text) == (404, True)
        assert "errorlist" in b.browser(member).get(f"/w/{ws.slug}/quality/?{query}").text
    backwards = "since=2026-03-09&until=2026-03-01"
    assert b.api(member).get(f"/api/v1/workspaces/{ws.slug}/quality/?{backwards}").status_code == 400
