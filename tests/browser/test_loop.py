"""From a judge's verdicts to its calibration, with every step of people's work done on the pages."""

import pytest
from playwright.sync_api import expect

from calibration.runs.models import Calibration
from judgegov.base.audit.verification import verify
from tests import builders as b
from tests.browser.workbench import open_workbench, submit

pytestmark = pytest.mark.browser


def test_escalated_pairs_are_rated_admitted_to_gold_and_calibrate_the_judge(page, sign_in):
    ws = b.workspace("pairwise")
    a_wins = {"answer_a": "The sound answer", "answer_b": "The flawed answer", "hard_types": ["tricky"]}
    b_wins = {"answer_a": "The flawed answer", "answer_b": "The sound answer", "hard_types": ["tricky"]}
    records = [
        b.pair("judge-right", "a", "a", **a_wins),
        b.pair("judge-wrong", "a", "a", **b_wins),
        b.pair("judge-flips", "a", "b", **b_wins),
        b.pair("easy", "a", "a"),
    ]
    b.send(ws, records, rights=["gold"], basis="Written for this test")
    assert [b.decision(ws, record["id"]) for record in records] == [None, None, None, ("a", "judge")]

    for farewell in ("Waiting for another rater", "All done"):
        reviewer = b.member(ws, "reviewer")
        sign_in(reviewer.user)
        open_workbench(page, f"/w/{ws.slug}/rate/")
        for _ in range(3):
            page.keyboard.type("a3" if "sound" in page.inner_text(".pane-answer_a") else "b3")
            submit(page)
        expect(page.get_by_text(farewell)).to_be_visible()
    assert [b.decision(ws, record["id"]) for record in records[:3]] == [
        ("a", "people"),
        ("b", "people"),
        ("b", "people"),
    ]

    sign_in(b.member(ws, "evaluation_owner").user)
    page.goto(f"/w/{ws.slug}/gold/")
    page.get_by_label("Name").fill("hard-pairs")
    page.get_by_role("button", name="Create").click()
    page.get_by_role("button", name="Add all").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("hard-pairs v1")

    page.get_by_role("link", name="Calibrations").click()
    page.get_by_role("button", name="Calibrate").click()
    expect(page.get_by_role("heading", name="Confusion matrix")).to_be_visible()
    summary = Calibration.objects.get().summary
    assert summary["gold_set_size"] == 3
    assert summary["per_order_accuracy"] == pytest.approx(3 / 6)
    assert summary["reversal_disagreement"] == pytest.approx(1 / 3, abs=1e-3)
    assert b.browser(reviewer).get(f"/w/{ws.slug}/my-ratings/").text.count(">Dispute<") == 3
    assert verify().problems == []
