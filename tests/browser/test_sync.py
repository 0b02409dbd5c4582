import pytest
from playwright.sync_api import expect

from review.authority.state import Authority
from review.cases.queries import find_case
from review.sync.tasks import run_sync
from tests import builders as b
from tests.review.sync import stand_ins

pytestmark = pytest.mark.browser


@pytest.fixture
def langfuse(monkeypatch):
    monkeypatch.setenv("LANGFUSE_KEY", stand_ins.KEY)
    monkeypatch.setenv("JUDGEGOV_JUDGE_KEYS", "LANGFUSE_KEY@127.0.0.1")
    with stand_ins.Langfuse(4) as tool:
        for number in range(12):
            is_good = bool(number % 3)
            tool.add(number, faithfulness=0.9 if is_good else 0.1, toxicity=0.05)
            tool.score(number, "seconds", 1.5, by="program")
            tool.score(number, "faithfulness", 5 if is_good else 1, by="person")
            tool.score(number, "toxicity", False, by="person")
        yield tool


def test_a_newcomer_goes_from_a_key_to_a_report_on_their_judges(page, sign_in, langfuse, assert_accessible, settings):
    ws = b.workspace(slug="shop", judge="", raters=1)
    sign_in(b.member(ws, "admin", "reviewer").user)
    page.goto("/w/shop/overview/")
    page.get_by_role("link", name="Connect a tool").click()
    for label, text in {"Address": langfuse.url, "Key variable": "LANGFUSE_KEY", "Name": "support"}.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Test and continue").click()
    expect(page.get_by_text("Is lot 11 free?")).to_be_visible()
    page.get_by_label("seconds: answers for").select_option(label="Don't pull it")
    for name, side, mark in (
        ("faithfulness", "At least", "0.5"),
        ("toxicity", "At most", "0.5"),
        ("annotation.faithfulness", "At least", "3"),
        ("annotation.toxicity", "At most", "0"),
    ):
        page.get_by_label(f"{name}: passes with", exact=True).select_option(side)
        page.get_by_label(f"{name}: pass mark", exact=True).fill(mark)
    page.get_by_label("Gold", exact=True).check()
    assert_accessible()
    page.get_by_role("button", name="Start pulling").click()
    page.wait_for_url("**/syncs/support/")
    run_sync(ws.syncs.get().pk)
    assert set(Authority(ws).members) == {"faithfulness", "toxicity"}
    assert not ws.judges.filter(name="seconds").exists()

    answered = ws.syncs.get().mapping, Authority(ws).live
    page.get_by_role("link", name="Settings").last.click()
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/syncs/support/")
    assert (ws.syncs.get().mapping, Authority(ws).live) == answered

    settings.JOBS_WAKE = "inline"
    page.get_by_role("button", name="Check my judges").click()
    page.wait_for_url("**/check/report/")
    expect(page.get_by_role("link", name="faithfulness").first).to_be_visible()
    page.goto(f"/w/shop/cases/{find_case(ws, trace := langfuse.id_of(1)).pk}/")
    link = page.get_by_role("link", name="Open in Langfuse")
    expect(link).to_have_attribute("href", f"{langfuse.url}/project/p1/traces/{trace}")
