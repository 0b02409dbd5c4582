import pytest
from playwright.sync_api import expect

from judgegov.base.jobs.tasks import take_turn
from review.browse.models import Tag
from tests import builders as b

pytestmark = pytest.mark.browser


def test_from_a_filter_to_a_view_an_action_and_a_rule(page, sign_in, assert_accessible):
    ws = b.workspace(slug="w")
    b.send(ws, [b.record(f"c{number}", metadata={"thumb": "down" if number else "up"}) for number in range(33)])
    sign_in(b.member(ws, "admin").user)
    page.goto("/w/w/cases/")
    page.get_by_role("button", name="More filters").click()
    page.get_by_label("Metadata key").fill("thumb")
    page.get_by_label("Metadata value").fill("down")
    assert_accessible()
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("32 cases")).to_be_visible()
    assert page.url.endswith("/cases/?metadata.thumb=down")
    page.get_by_label("Name of the view").fill("Unhappy")
    page.get_by_role("button", name="Save view").click()
    expect(page.get_by_role("link", name="Unhappy")).to_have_attribute("aria-current", "page")

    page.wait_for_load_state()
    for key in "jjx":
        page.keyboard.press(key)
    expect(page.locator("#panel")).to_contain_text("Answer c31")
    assert_accessible()
    page.get_by_label("Action", exact=True).select_option("tag")
    page.get_by_label("Name of the tag").fill("odd")
    page.get_by_role("button", name="Do it").click()
    page.wait_for_url("**/actions/*/")
    assert_accessible()
    take_turn(ws.jobs.get().pk)
    assert [tag.case.external_id for tag in Tag.objects.all()] == ["c31"]

    page.goto("/w/w/cases/?metadata.thumb=down")
    page.get_by_role("link", name="Make it a rule").click()
    expect(page.get_by_role("heading", name="32 of your 33 newest cases")).to_be_visible()
    assert_accessible()
    page.get_by_label("Deadline in hours").fill("2")
    page.get_by_role("button", name="Put the rule in force").click()
    expect(page.get_by_role("link", name="Unhappy")).to_be_visible()
    b.send(ws, [{"id": "c0", "metadata": {"thumb": "down"}}])
    page.get_by_role("link", name="Unhappy").click()
    expect(page.locator("tr[data-case]")).to_contain_text(["Pending"])
