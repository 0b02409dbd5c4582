import html
import re
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from calibration.trust import actions, summary
from calibration.trust.summary import refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.policies.queries import current
from review.authority.stops import suspend
from review.judges.authority_models import Suspension
from review.judges.queries import live_judge
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.trust import scenes as s
from tests.repeating import set_once

JSON = {"content_type": "application/json"}
OVERVIEW_QUERIES = 24


@set_once
def certified_in_billing_and_failing_in_legal():
    ws = s.audited_workspace(slug="support")
    s.certify(ws, domain="billing")
    s.figures_after_audit(ws, 11, 10, domain="legal")
    return ws


@pytest.fixture
def ws():
    return certified_in_billing_and_failing_in_legal()


@pytest.fixture
def owner(ws):
    return b.member(ws, "evaluation_owner")


def overview(actor):
    return b.browser(actor).get("/w/support/overview/")


def said(page):
    return str(page.context["statement"])


def listed(page):
    """Each slice behind the page, with its state and its errors out of its audits."""
    rows = page.context["figures"].map.slices
    return {tuple(row.slice.values()): (row.state, row.errors.count, row.errors.n) for row in rows}


def test_the_overview_says_how_far_the_judge_is_trusted_and_where_not(owner):
    page = overview(owner)
    assert listed(page)["billing",] == ("certified", 0, 79)
    assert listed(page)["legal",] == ("failing", 10, 21)
    assert all(part in said(page) for part in ("billing", "legal", "79%", "0 of 79"))
    assert [mark.kind for mark in page.context["figures"].marks].count("closure") == 1
    assert any("legal" in step.text for step in page.context["steps"])


def test_uncertified_traffic_gets_no_promise(ws, owner):
    s.audit(ws, 24, 1, domain="travel")
    page = overview(owner)
    assert listed(page)["travel",] == ("undeclared", 1, 25)
    # Of 125 cases it decides 104: 79 are certified, and 25 are not.
    assert all(part in said(page) for part in ("83%", "63%", "20%", "1 of 25"))
    assert any("travel" in step.text for step in page.context["steps"])


def test_a_large_workspace_reads_stored_figures_but_shows_a_suspension_at_once(ws, owner, monkeypatch):
    monkeypatch.setattr(summary, "INLINE_CASES", 10)
    client = b.browser(owner)
    s.traffic(ws, 5)
    with CaptureQueriesContext(connection) as queries:
        page = client.get("/w/support/overview/")
    assert len(queries) <= OVERVIEW_QUERIES
    assert (page.context["overall"].true.cases, "79%" in said(page)) == (100, True)

    suspend(actor=OPERATOR, judge=live_judge(ws), cause=Suspension.Cause.OWNER, explanation="In doubt.")
    page = client.get("/w/support/overview/")
    assert page.context["authority"].suspension
    assert "79%" not in said(page)
    assert "/governance/restart/" in page.text.partition("<main")[2]


def test_stored_figures_promise_nothing_once_a_certificate_has_expired(ws, owner, monkeypatch):
    monkeypatch.setattr(summary, "INLINE_CASES", 10)
    with time_machine.travel(timezone.now() + timedelta(days=60)):
        b.activate(live_judge(ws))
        refresh(ws)
        assert "95%" in said(overview(owner))
    with time_machine.travel(timezone.now() + timedelta(days=91)):
        assert "95%" not in said(overview(owner))


def test_every_link_on_the_trust_pages_leads_somewhere(ws, owner):
    client, links = b.browser(owner), set()
    s.declare(ws, domain="legal")
    for path in ("overview/", "trust/", "quality/", "trust/plan/", "trust/replay/"):
        main = client.get(f"/w/support/{path}").text.partition("<main")[2]
        links |= set(map(html.unescape, re.findall(r'href="(/w/[^"]*)"', main)))
    assert len(links) > 20
    answers = {link: client.get(link) for link in links}
    assert [link for link, answer in answers.items() if answer.status_code != 200 or "errorlist" in answer.text] == []


@pytest.mark.parametrize("judge", ["", "live"])
def test_an_empty_workspace_has_every_page_and_a_report(judge):
    ws = b.workspace(judge=judge)
    owner = b.member(ws, "risk_owner")
    for path in ("overview/", "trust/", "quality/", "trust/plan/", "trust/replay/"):
        assert b.browser(owner).get(f"/w/{ws.slug}/{path}").status_code == 200
    report = b.api(owner).get(f"/api/v1/workspaces/{ws.slug}/report/").json()
    assert (report["true_pass_rate"], report["intervals"], report["certified"]) == (None, {}, [])


def test_a_bad_budget_keeps_what_was_typed_and_a_good_one_is_adopted(ws, owner):
    client = b.browser(owner)
    assert 'value="-3"' in client.post("/w/support/trust/plan/", {"hours_per_week": -3, "floor": 2}).text
    client.post("/w/support/trust/plan/", {"hours_per_week": 0.1, "floor": 7})
    assert current(ws, RoutingPolicy).audit_rate == 0.07


def test_the_api_declares_scopes_plans_replays_and_retires(ws, owner):
    api, root = b.api(owner), "/api/v1/workspaces/support/"
    report = api.get(f"{root}report/").json()
    assert (report["certified"], report["failing"]) == ([{"domain": "billing"}], [{"domain": "legal"}])
    assert (report["judge_pass_rate"], report["true_pass_rate"]) == (1, pytest.approx(0.9))

    (certificate,) = api.get(f"{root}certificates/").json()["results"]
    scope = f"{root}certificates/{certificate['id']}/scope/"
    assert api.post(scope).json() == certificate | {"state": "in_scope", "added_by": owner.user.username}
    assert api.delete(scope).status_code == 204

    wanted = {"slice": {"domain": "travel", "impact": "high"}}
    assert [api.post(f"{root}slices/", wanted, **JSON).status_code for _ in range(2)] == [201, 409]
    assert api.post(f"{root}slices/", {"slice": {"colour": "red"}}, **JSON).status_code == 400
    assert api.post(f"{root}audit-plan/preview/", {"hours_per_week": 1}, **JSON).json()["audit_rate"] == 0.3
    assert current(ws, RoutingPolicy).audit_rate == 1
    assert api.post(f"{root}policy-replay/", {}, **JSON).json()["policies"][-1]["errors"]["count"] == 10
    assert api.get(f"{root}judges/{live_judge(ws).pk}/annotator-test/").json()["could_replace"] is None

    assert api.delete(f"{root}slices/{certificate['declaration_id']}/").status_code == 204
    assert [each["slice"] for each in api.get(f"{root}slices/").json()["results"]] == [wanted["slice"]]
    assert refresh(ws).map.in_state("certified") == []


def test_auditors_change_nothing_and_another_workspace_s_owner_finds_nothing(ws):
    certificate, auditor = actions.certificates_of(ws).get(), b.browser(b.member(ws, "auditor"))
    assert 'method="post"' not in auditor.get("/w/support/trust/").text.partition("<main")[2]
    assert auditor.post("/w/support/trust/", {"domain": "=legal"}).status_code == 403
    assert b.browser(b.member(ws, "reviewer")).get("/w/support/overview/").status_code == 403

    other = b.workspace(slug="other")
    stranger = b.browser(b.member(other, "evaluation_owner"))
    assert stranger.post(f"/w/other/trust/certificates/{certificate.pk}/", {"add": ""}).status_code == 404
    assert stranger.post(f"/w/other/trust/slices/{certificate.declaration_id}/retire/").status_code == 404
