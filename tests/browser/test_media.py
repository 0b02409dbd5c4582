import pytest
from playwright.sync_api import expect

from review.labels.models import RatingText
from tests import builders as b
from tests import files as f
from tests.browser.workbench import open_workbench, submit
from tests.review.imports.commands import exported

pytestmark = pytest.mark.browser
IS_DRAWN = "selector => document.querySelector(selector)?.naturalWidth > 0"


def test_screenshots_are_stepped_through_and_a_region_reaches_the_adjudicator_and_the_export(
    page, sign_in, assert_accessible
):
    ws, keys, screenshots = b.workspace(), page.keyboard, [f.image((8 * n, 90, 90), (640, 400)) for n in range(30)]
    b.send(ws, [f.browsing("run", screenshots)], public="Made up")
    sign_in(b.member(ws, "reviewer").user)
    open_workbench(page, f"/w/{ws}/rate/")
    keys.type("g")
    expect(page.locator(".viewer")).to_be_visible()
    keys.press("End")
    keys.press("ArrowLeft")
    expect(page.locator(".viewer header")).to_contain_text("Image 29 of 30")
    page.wait_for_function(IS_DRAWN, arg=".frame img")
    fitted = page.locator(".frame").bounding_box()["width"]
    keys.type("+")
    assert page.locator(".frame").bounding_box()["width"] == pytest.approx(1.5 * fitted, abs=1)
    keys.type("0e")
    keys.press("ArrowRight")
    keys.press("Shift+ArrowDown")
    assert_accessible()
    keys.press("Enter")
    keys.press("Escape")
    expect(page.locator(".turn.current .region")).to_be_in_viewport()
    keys.type("55555f")
    submit(page)
    b.rate_next(b.member(ws, "reviewer"), ws, "pass")

    [mark] = exported(ws)[0]["labels"][0]["evidence"]
    assert mark["image"] == f.digest(screenshots[28])
    assert mark["region"] == pytest.approx([0.37, 0.4, 0.3, 0.22], abs=0.002)
    sign_in(b.member(ws, "adjudicator").user)
    open_workbench(page, f"/w/{ws}/adjudicate/?next")
    page.get_by_role("button", name="A region of image 29").press("Enter")
    expect(page.locator(".viewer .region.chosen")).to_be_visible()


def test_a_citation_opens_its_page_of_a_pdf_and_a_passage_there_is_quoted(page, sign_in, assert_accessible):
    pages = [f"Section {number} is about parcels." for number in range(1, 101)]
    pages[71] = "Keep the receipt.\nUnopened lamps can be returned within 30 days."
    ws, keys = b.workspace(raters=1), page.keyboard
    answer = "You can return an unopened lamp for 30 days [1]. Postage is free [1, p. 9]."
    b.send(ws, [f.citing("c", f.pdf(*pages), answer=answer)])
    sign_in(b.member(ws, "reviewer").user)
    open_workbench(page, f"/w/{ws}/rate/")
    number = page.get_by_role("combobox", name="Page")
    for key, shown in (("c", "72"), ("c", "9"), ("]", "10"), ("w", "10")):
        keys.type(key)
        expect(number).to_have_value(shown)
    page.wait_for_function(IS_DRAWN, arg=".page[open] img")
    assert_accessible()
    keys.type("w/within 30 days")
    keys.press("Escape")
    keys.type("e155555")
    submit(page)
    [quote] = RatingText.objects.get().evidence
    assert (quote["quote"], quote["source"], quote["page"]) == ("within 30 days", "context", 72)
