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
    page.get_by_role("link", name="Declare one").click()
    page.get_by_role("button", name="Declare billing").click()
    expect(page.get_by_text("Needs 79 more clean audits")).to_be_visible()

    s.answer(ws)
    page.reload()
    assert_accessible()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Add it").click()
    page.get_by_role("button", name="Add to the scope").click()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("The judge's passes can be trusted in “billing”.")).to_be_visible()
    assert_accessible()
