import json

import pytest
from playwright.sync_api import expect

from calibration.gold.queries import find_version
from judgegov.base.access.accounts import first_admin_path
from judgegov.base.access.models import Workspace
from judgegov.base.jobs.tasks import take_turn
from review.imports.models import Upload
from tests import builders as b
from tests.judgegov.checkup.langfuse import NAMES, export

pytestmark = pytest.mark.browser


def test_a_newcomer_gets_from_an_empty_installation_to_the_report_and_its_misses(page, assert_accessible):
    page.goto(first_admin_path())
    page.get_by_label("Username").fill("me")
    page.get_by_label("Password").fill(b.PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("main").get_by_role("link", name="Check my judge").click()
    said = [{"judge": "my-judge", "verdict": "fail", "reason": "It is curt."}]
    file = "\n".join(json.dumps(b.record(f"c{n}", judgments=said)) for n in range(8)).encode()
    page.get_by_label("Drop a file here").set_input_files({"name": "a.jsonl", "mimeType": "text/plain", "buffer": file})
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Only to check the judge").check()
    assert_accessible()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    take_turn(Upload.objects.get().job_id)

    page.get_by_role("link", name="Start labelling").click()
    for done in range(8):
        expect(page.get_by_text(f"{done} of 8")).to_be_visible()
        expect(page.locator("#answer input:focus")).to_have_count(1)
        assert "curt" not in page.content()
        if done == 1:
            expect(page.get_by_role("group", name="The judge so far")).to_contain_text("0/1")
            assert_accessible()
        page.keyboard.type("55555")
        page.keyboard.press("Control+Enter")

    expect(page.get_by_role("heading", name="Report on my-judge")).to_be_visible()
    expect(page.get_by_text("It agreed with people on 0 of 8 cases")).to_be_visible()
    expect(page.get_by_text("rest on one rater")).to_be_visible()
    assert_accessible()
    page.get_by_role("link", name="Read the misses").click()
    expect(page.get_by_text("It is curt.").first).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.type("js")
    expect(page.get_by_text("In “misses”")).to_be_visible()
    assert find_version(Workspace.objects.get(), "misses").size == 1
    page.keyboard.press("e")
    expect(page.get_by_label("Why")).to_be_visible()


def test_a_langfuse_export_with_four_evaluators_reaches_a_report_on_each(page, assert_accessible):
    page.goto(first_admin_path())
    page.get_by_label("Username").fill("me")
    page.get_by_label("Password").fill(b.PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("main").get_by_role("link", name="Check my judge").click()
    files = [{"name": name, "mimeType": "text/plain", "buffer": file} for name, file in export(80, NAMES).items()]
    page.get_by_label("Drop a file here").set_input_files(files)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_label("Faithfulness: passes with", exact=True)).to_have_value("passes_from")
    expect(page.get_by_label("Toxicity: passes with", exact=True)).to_have_value("")
    page.get_by_label("Faithfulness: pass mark", exact=True).fill("0.5")
    for name, side, mark in (("Helpfulness", "At least", "3"), ("Toxicity", "At most", "0.5")):
        page.get_by_label(f"{name}: passes with", exact=True).select_option(side)
        page.get_by_label(f"{name}: pass mark", exact=True).fill(mark)
    page.get_by_label("annotation.Helpfulness: passes with").select_option("At least")
    page.get_by_label("annotation.Helpfulness: pass mark").fill("3")
    page.get_by_label("annotation.Toxicity: passes with").select_option("0 or false")
    page.get_by_label("Only to check the judge").check()
    assert_accessible()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    take_turn(Upload.objects.get().job_id)

    expect(page.get_by_role("heading", name="Report on 4 judges")).to_be_visible()
    expect(page.get_by_text("Toxicity is the weak one")).to_be_visible()
    assert_accessible()
    page.get_by_role("link", name="Look into Toxicity").click()
    expect(page.get_by_role("heading", name="Report on Toxicity")).to_be_visible()
    page.get_by_role("link", name="Read the misses").click()
    expect(page.get_by_text("So it seems.").first).to_be_visible()
