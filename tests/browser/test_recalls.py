import pytest
from playwright.sync_api import expect

from tests.calibration.governance.scenes import Scene

pytestmark = pytest.mark.browser


def test_a_recall_acts_only_on_what_its_confirmation_names(page, sign_in):
    scene, asked = Scene(), []
    scene.traffic(4, domain="legal")
    scene.traffic(2, domain="")
    sign_in(scene.risk.user)
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    address = f"/w/{scene.ws.slug}/governance/recalls/new/?judge={scene.ws.judges.get(name='live').pk}"

    page.goto(f"{address}&since=2030-01-02&until=2030-01-01")
    expect(page.locator(".errorlist")).to_be_visible()

    page.goto(address)
    page.fill("[name=reason]", "Too kind.")
    page.locator("[name=domain]").evaluate("field => field.value = '-'")  # Typed, and not applied.
    page.get_by_role("button", name="Recall 6 decisions").click()
    assert not asked

    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("button", name="Recall 2 decisions")).to_be_visible()
    page.fill("[name=reason]", "Too kind.")
    page.get_by_role("button", name="Recall 2 decisions").click()
    expect(page.get_by_role("heading", name="Recall of 2 decisions")).to_be_visible()
    (question,) = asked
    assert "Withdraw 2 decisions" in question
    assert "domain" in question
