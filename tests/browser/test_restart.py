import pytest
from playwright.sync_api import expect

from review.authority.state import Authority
from tests import builders as b
from tests.calibration.governance.scenes import Scene

pytestmark = pytest.mark.browser


def sign(page, role):
    page.get_by_role("link", name="Read and sign").click()
    page.get_by_label("Password").fill(b.PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Sign as {role}").click()


def test_from_a_breached_limit_to_a_restart_by_two_people(page, sign_in, assert_accessible):
    scene = Scene()
    scene.calibrate("live")
    scene.fix_set()
    sign_in(scene.evaluation.user)
    page.goto(f"/w/{scene.ws.slug}/governance/audits/")
    page.get_by_role("button", name="Start a regression audit").click()
    expect(page.get_by_text("Waiting for the pipeline")).to_be_visible()
    scene.send_run(changed=6)
    scene.traffic(10)

    page.reload()
    expect(page.get_by_text("Deciding alone is suspended. live failed a regression audit.")).to_be_visible()
    page.get_by_role("link", name="Restart checklist").click()
    page.get_by_label("Cause").fill("A gateway cut long prompts. It is fixed.")
    page.get_by_label("Low", exact=True).check()
    page.get_by_role("button", name="Record").click()
    page.get_by_role("button", name="Start the regression audit").click()
    expect(page.get_by_text("The restart waits for the pipeline")).to_be_visible()
    scene.send_run()
    scene.review()

    page.reload()
    assert_accessible()
    sign(page, "evaluation owner")
    expect(page.get_by_text("The restart waits for the model-risk owner")).to_be_visible()
    expect(page.get_by_role("link", name="Read and sign")).to_have_count(0)
    assert Authority(scene.ws).state == "suspended"

    sign_in(scene.risk.user)
    page.reload()
    sign(page, "model-risk owner")
    expect(page.get_by_text("live may decide alone")).to_be_visible()
    assert Authority(scene.ws).state == "active"
