import pytest
from playwright.sync_api import expect

from tests import builders as b
from tests.calibration.trust import scenes as s

pytestmark = pytest.mark.browser


def test_an_owner_declares_a_slice_and_lets_the_judge_decide_it(page, sign_in, assert_accessible):
    ws = s.audited_workspace(slug="support", require_certified=True)
    s.traffic(ws, 79, domain="billing")
    sign_in(b.member(ws, "evaluation_owner").user)
    page.goto("/w/support/overview/")
    expect(page.get_by_text("The judge decides no case alone.")).to_be_visible()
    page.get_by_text("more to look at").click()
    page.get_by_role("link", name="Declare one").click()
    page.get_by_role("button", name="Declare billing").click()
    expect(page.get_by_text("Needs 79 more clean audits")).to_be_visible()

    s.answer(ws)
    page.reload()
    assert_accessible()
    page.get_by_role("link", name="Home").click()
    page.get_by_text("more to look at").click()
    page.get_by_role("link", name="Add it").click()
    page.get_by_role("button", name="Add to the scope").click()
    page.get_by_role("link", name="Home").click()
    expect(page.get_by_text("The judge's passes can be trusted in “billing”.")).to_be_visible()
    assert_accessible()


def test_a_recall_acts_on_the_selection_that_it_names(page, sign_in):
    ws = b.workspace(slug="support")
    s.traffic(ws, 2)
    s.traffic(ws, 5, domain="billing")
    sign_in(b.member(ws, "evaluation_owner").user)
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    page.goto("/w/support/governance/recalls/new/")
    page.get_by_label("Domain").fill("-")
    page.get_by_label("The bias or fault").fill("Too kind.")
    page.get_by_role("button", name="Recall 7 decisions").click()
    expect(page.get_by_label("Domain")).to_be_focused()
    page.get_by_role("button", name="Apply").click()
    page.get_by_label("The bias or fault").fill("Too kind.")
    page.get_by_role("button", name="Recall 2 decisions").click()
    expect(page.get_by_role("heading", name="Recall of 2 decisions")).to_be_visible()
    assert asked == ["Withdraw 2 decisions of live in no domain, at any time?"]
