"""An owner goes from low consensus to sharper criteria, and looks after the queue."""

import pytest
from playwright.sync_api import expect

from calibration.agreement.actions import open_tasks
from review.cases.queries import find_case
from review.criteria.queries import current_criteria
from review.labels.models import Review
from tests import builders as b

pytestmark = pytest.mark.browser


def test_from_low_consensus_to_a_published_criterion(page, sign_in, assert_accessible):
    ws = b.workspace()
    labels = [[{"rater": "x", "verdict": "pass"}, {"rater": "y", "verdict": other}] for other in ["pass", "fail"] * 10]
    b.send(ws, [b.record(f"c{n}", labels=each) for n, each in enumerate(labels)], rights=["gold"], basis="Our own data")
    open_tasks(ws)
    sign_in(b.member(ws, "evaluation_owner", name="owner").user)

    page.goto(f"/w/{ws}/criteria/examples/{find_case(ws, 'c0').pk}/")
    page.get_by_label("Score").fill("3")
    page.get_by_label("Why").fill("Clumsy, but clear.")
    page.get_by_role("button", name="Add to the draft").click()
    page.get_by_role("link", name="Edit Fluency").click()
    page.get_by_label("Pass mark").fill("7")
    page.get_by_role("button", name="Save to the draft").click()
    expect(page.get_by_text("outside the scale")).to_be_visible()
    assert_accessible()
    page.get_by_label("Pass mark").fill("3")
    page.get_by_label("Remove").nth(1).check()
    page.get_by_label("Answer").last.fill("It is, in a sense, so.")
    page.get_by_role("button", name="Save to the draft").click()
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Version 2 is published")).to_be_visible()
    examples = current_criteria(ws).table.by_key["fluency"].examples
    assert [bool(each.case_example) for each in examples] == [False, False, True, False]

    page.goto(f"/w/{ws}/agreement/")
    assert_accessible()
    page.get_by_role("link", name="Task", exact=True).click()
    page.get_by_label("What the review found").fill("Added a borderline example.")
    page.get_by_role("button", name="Close the task").click()
    expect(page.get_by_text("The task is closed")).to_be_visible()

    page.goto(f"/w/{ws}/queue/")
    page.get_by_label("Select all on this page").check()
    page.get_by_label("New priority").fill("80")
    page.get_by_role("button", name="Set priority").click()
    expect(page.get_by_text("10 reviews set to priority 80")).to_be_visible()
    assert Review.objects.filter(priority=80).count() == 10
    assert_accessible()
