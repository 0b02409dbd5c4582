import pytest
from playwright.sync_api import expect

from tests import builders as b
from tests.calibration.gold.scenes import labelled

pytestmark = pytest.mark.browser

SELECT_NAME = """paragraph => getSelection().setBaseAndExtent(paragraph.firstChild, 5, paragraph.firstChild, 9)"""


def test_an_admin_clears_a_case_admits_it_and_erases_it(page, sign_in, assert_accessible):
    ws = b.workspace()
    b.send(ws, [labelled("mail", input="I am Dana, at d@example.com")], rights=["gold"])
    sign_in(b.member(ws, "admin").user)
    page.goto(f"/w/{ws.slug}/gold/")
    page.get_by_label("Name").fill("hard")
    page.get_by_role("button", name="Create and open").click()
    inbox = page.url
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator("mark")).to_have_text("d@example.com")
    assert_accessible()

    page.locator("[data-redactable] p").first.evaluate(SELECT_NAME)
    expect(page.get_by_label("Redact by hand")).to_have_value("Dana")
    page.get_by_role("button", name="Redact this text").click()
    page.get_by_role("button", name="Accept the redacted copy").click()
    expect(page.get_by_text("No open findings")).to_be_visible()

    page.goto(inbox)
    page.get_by_role("button", name="Add all that pass").click()
    page.get_by_label("Gold set", exact=True).get_by_role("link", name="Cases").click()
    page.get_by_role("link", name="mail").click()
    expect(page.get_by_text("I am [REDACTED_1], at [EMAIL_1]")).to_be_visible()

    page.get_by_role("main").get_by_role("link", name="Privacy").click()
    page.get_by_role("link", name="Erase…").click()
    page.get_by_role("button", name="Show what would be erased").click()
    page.get_by_role("button", name="Erase now").click()
    page.goto(inbox.removesuffix("inbox/"))
    expect(page.get_by_text("has lost 1 of its 1 cases")).to_be_visible()
