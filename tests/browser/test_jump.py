import pytest
from playwright.sync_api import expect

from tests import builders as b

pytestmark = pytest.mark.browser


def test_ctrl_k_jumps_to_the_limits_whose_costs_follow_what_is_typed(page, sign_in, assert_accessible):
    ws = b.workspace()
    sign_in(b.member(ws, "evaluation_owner").user)
    page.goto(f"/w/{ws.slug}/overview/")
    page.keyboard.press("Control+k")
    page.keyboard.type("limi")
    expect(page.get_by_role("dialog").get_by_role("link", name="Limits")).to_be_visible()
    assert_accessible()
    page.keyboard.press("Enter")
    page.get_by_label("How many wrong approvals can you accept?").fill("10")
    expect(page.get_by_text("The proof takes 39 reviews")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The limits are saved.")).to_be_visible()
