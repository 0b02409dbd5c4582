"""From no criteria to a question about one kind of failure, by keyboard."""

import pytest
from playwright.sync_api import expect

from calibration.kinds.queries import answers
from review.labels.models import RatingText
from review.notes.counting import Tally
from tests import builders as b
from tests.calibration.kinds.scenes import unread

pytestmark = pytest.mark.browser


def rate(page, *keys, note=""):
    review = page.locator("#workbench").get_attribute("data-review")
    for key in keys:
        page.keyboard.press(key)
    page.keyboard.type(note)
    page.keyboard.press("Enter")
    expect(page.locator(f"#workbench:not([data-review='{review}']) :focus")).to_be_attached()


def test_read_note_sort_and_answer(page, sign_in, assert_accessible):
    ws, owner = unread(9)
    sign_in(owner.user)
    page.goto(f"/w/{ws.slug}/notes/")
    page.get_by_role("link", name="Read random cases").click()
    expect(page.locator("#answer :focus")).to_be_attached()
    rate(page, "v", "e", "f", note="Rude")
    rate(page, "p")
    rate(page, "f", note="Curt")
    assert RatingText.objects.get(reason="Rude").evidence[0]["quote"].startswith("Answer")

    with page.expect_navigation():
        page.keyboard.press("q")
    with page.expect_navigation():
        for key in ("j", "n", "T", "o", "n", "e", "Enter"):
            page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press("1")
    [counted] = Tally(owner, ws).kinds
    assert (counted.kind.name, counted.share.count, counted.share.n) == ("Tone", 2, 3)

    page.get_by_role("link", name="Tone").click()
    page.get_by_label("Base URL").fill("http://127.0.0.1:9/v1")
    page.get_by_label("Model").fill("never-called")
    page.get_by_role("button", name="Make the judge").click()
    page.get_by_role("link", name="Answer yes or no").click()
    expect(page.locator("#answer :focus")).to_be_attached()
    assert_accessible()
    rate(page, "y")
    page.keyboard.press("x")
    page.keyboard.press("Enter")  # A no is not a pass.
    expect(page.locator("#answer .problem")).not_to_be_empty()
    rate(page, "f")
    [counted] = Tally(owner, ws).kinds
    assert (sorted(answers(counted.kind).values()), counted.cases) == (["fail", "pass"], 3)
    assert sum(b.decision(ws, review.case.external_id) == ("pass", "people") for review in ws.reviews.all()) == 1

    page.goto(f"/w/{ws.slug}/notes/rate/")  # Now there is a criterion.
    expect(page.locator("#answer :focus")).to_be_attached()
    page.keyboard.press("p")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#answer .problem")).not_to_be_empty()
    rate(page, "f", note="Slow")
    noted = RatingText.objects.get(reason="Slow").rating
    assert (noted.verdict, noted.scores_a) == ("fail", None)
