"""A suite's two keys: never again, and ask people to look."""

import pytest
from playwright.sync_api import expect

from review.cases.queries import find_case
from tests import builders as b
from tests.review.suites.scenes import regressing, with_people

pytestmark = pytest.mark.browser


def test_one_key_adds_a_case_and_another_asks_people(page, sign_in, violations):
    suite = regressing(ws := b.workspace())
    b.send(ws, [b.record("complaint")])
    sign_in(b.member(ws, "admin").user)
    page.goto(f"/w/{ws.slug}/cases/{find_case(ws, 'complaint').pk}/")
    page.keyboard.press("n")
    expect(page.get_by_text("Added 1 input to the suite smoke.")).to_be_visible()

    page.goto(f"/w/{ws.slug}/suites/{suite.pk}/")
    page.get_by_role("link", name="side by side").click()
    expect(page.locator("article").first.locator("mark")).to_have_text(["Right", "Wrong"])
    expect(page.locator("article").first).to_contain_text("It deserves a fail.")
    page.wait_for_load_state()
    for key in "jjp":
        page.keyboard.press(key)
    expect(page.get_by_text("People are asked to look")).to_be_visible()
    assert (with_people(ws), violations()) == (["v2-1"], [])
