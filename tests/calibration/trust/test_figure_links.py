"""Every figure that links to cases opens the cases that it counts, and pages agree on a figure."""

import html
import re
from urllib.parse import urljoin

import pytest
from click.testing import CliRunner

from calibration.trust.actions import certificates_of
from calibration.trust.replay import ReplayRequest, replay
from judgegov.cli.commands import calibrate
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.governance.scenes import Scene
from tests.calibration.trust import scenes as s

LINK = re.compile(r'<a\b([^>]*)\bhref="([^"]*)"([^>]*)>(.*?)</a>', re.DOTALL)
CASE_LIST = re.compile(r"/(cases|queue)/(\?.*)?$")


def figures_on(page):
    """Each link to a list of cases that shows k/n or a count, as (address, k, n)."""
    for before, href, after, inside in LINK.findall(page):
        text = re.sub(r"<[^>]+>", " ", inside)
        shown = f"{text} {' '.join(re.findall(r'aria-label=.([^>]*)', before + after))}".replace(",", "")
        count = re.search(r'class="stat-value">([\d,]+)<', inside)
        if share := re.search(r"(\d+)(?:/| of )(\d+)", shown):
            yield html.unescape(href), int(share[1]), int(share[2])
        elif count:
            yield html.unescape(href), *[int(count[1].replace(",", ""))] * 2


def listed(client, url):
    """The rows of a list over all its pages, and how many of them are marked as counted."""
    rows = marked = 0
    while url:
        response = client.get(url)
        assert response.status_code == 200, url
        page = response.context["page"]
        rows += len(page.rows)
        marked += sum(isinstance(row, dict) and bool(row.get("is_marked")) for row in page.rows)
        url = page.next_url and urljoin(url, page.next_url)
    return rows, marked


def follow_every_figure(client, paths):
    """Returns how many were followed. A trust figure opens its n cases with k marked; any other opens its k or n."""
    figures = {
        (urljoin(path, href), k, n) for path in paths for href, k, n in figures_on(client.get(path).content.decode())
    }
    figures, wrong = {each for each in figures if CASE_LIST.search(each[0])}, []
    for url, k, n in sorted(figures):
        rows, marked = listed(client, url)
        rows *= 2 if "figure=all" in url and 2 * rows == n else 1  # Accuracy in each order counts a pair twice.
        if not ((marked, rows) == (k, n) if "/trust/cases/" in url else rows in (k, n)):
            wrong.append(f"{k}/{n} opens {rows}, {marked} marked: {url}")
    assert not wrong, "\n".join(wrong)
    return len(figures)


def pages_with_figures(ws):
    paths = ["overview/", "trust/history/", "trust/", "quality/", "trust/replay/", "queue/", "capacity/"]
    paths += [f"trust/certificates/{each.pk}/" for each in certificates_of(ws)]
    paths += [f"calibrations/{each.pk}/" for each in ws.calibrations.all()]
    return [ws.get_absolute_url() + path for path in paths]


def test_every_figure_opens_the_cases_that_it_counts():
    scene = Scene(audit_rate=1)
    ws = scene.ws
    scene.calibrate("live")
    s.audit(ws, 3, 1, domain="billing")
    s.declare(ws, domain="billing")
    s.traffic(ws, 2, 3, domain="billing", hard_types=["negation"])
    s.traffic(ws, 1, 2, domain="billing", impact="high")
    b.send(ws, [b.record(f"right-fail-{n}", "fail", domain="billing") for n in range(3)])
    s.traffic(ws, 4, 12)
    b.send(ws, [b.record(f"wrong-fail-{n}", "fail", domain="billing") for n in range(10)])
    s.audit(ws, 100, domain="billing")
    s.audit(ws, 2, domain="billing")
    s.traffic(ws, 3, domain="legal")
    client = b.browser(scene.risk)
    assert certificates_of(ws).exists()
    assert follow_every_figure(client, pages_with_figures(ws)) > 20
    shares = client.get(f"{ws.get_absolute_url()}overview/").context["shares"]
    assert len(shares) == 3
    assert [listed(client, each.url)[0] for each in shares] == [each.cases for each in shares]

    b.set_policy(ws, RoutingPolicy, hard_type=False)
    certificate = f"{ws.get_absolute_url()}trust/certificates/{certificates_of(ws)[0].pk}/"
    assert follow_every_figure(client, [f"{ws.get_absolute_url()}trust/", certificate])


def test_recall_them_selects_the_approvals_that_the_overview_counts(monkeypatch):
    monkeypatch.setattr("calibration.trust.closing.recall_failing_slice", lambda **_: None)  # As in the first release.
    ws = b.workspace(raters=1)
    s.traffic(ws, 3)
    s.traffic(ws, 9, domain="billing")
    b.send(ws, [b.record(verdict="fail")])
    b.set_policy(ws, RoutingPolicy, audit_rate=1)
    s.audit(ws, 0, 15)
    client = b.browser(b.member(ws, "risk_owner"))
    step = next(each for each in client.get(f"/w/{ws.slug}/overview/").context["steps"] if each.action == "Recall them")
    assert "where 3 of its" in step.text
    assert client.get(ws.get_absolute_url() + step.path).context["total"] == 3


@pytest.mark.parametrize("path", ["governance/recalls/new/", "cases/", "evidence/", "evidence/log/"])
def test_a_period_that_ends_before_it_begins_is_refused(path):
    ws = b.workspace()
    page = b.browser(b.member(ws, "risk_owner")).get(f"/w/{ws.slug}/{path}?since=2026-02-02&until=2026-02-01")
    assert "The period ends before it begins." in page.content.decode()


def test_a_calibration_on_too_few_cases_is_told_alike_everywhere():
    ws = b.workspace()
    gold(ws, [b.record("few", labels=[{"rater": "one", "verdict": "pass"}])])
    printed = CliRunner().invoke(calibrate.command, ["--workspace", ws.slug, "--judge", "live", "--gold", "set"]).output
    assert re.search("Missed major failures +not estimable", printed)
    client = b.browser(b.member(ws, "risk_owner"))
    for path in ("overview/", "judges/", f"judges/{ws.judges.get().pk}/", "governance/"):
        page = client.get(ws.get_absolute_url() + path).content.decode()
        assert "too little evidence" in page
        assert "not yet calibrated" not in page


def test_replay_gives_the_error_rate_among_cases_decided_alone():
    ws = s.audited_workspace()
    s.traffic(ws, 5, hard_types=["negation"])
    s.audit(ws, 4, 1)
    current = replay(ws, ReplayRequest()).policies[-1]
    assert (current.errors.value, current.errors_alone.value) == pytest.approx((0.1, 0.2))
