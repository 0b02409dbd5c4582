import pytest
from playwright.sync_api import expect

from calibration.bias.models import BiasAudit
from tests import builders as b
from tests.calibration.bias.scenes import settled
from tests.calibration.gold.scenes import gold
from tests.simulated import SimulatedJudge, labelled_cases
from tests.vendor import Vendor

pytestmark = pytest.mark.browser


def test_an_admin_tries_a_judge_saves_it_and_finds_its_position_bias(page, sign_in, assert_accessible):
    ws = b.workspace("pairwise")
    gold(ws, labelled_cases(20), public="Made up")
    sign_in(b.member(ws, "admin").user)
    with Vendor(SimulatedJudge("position", noise=0)) as vendor:
        page.goto(f"/w/{ws.slug}/judges/new/")
        page.get_by_label("Base URL").fill(vendor.url)
        page.locator("#id_model").fill("small")
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("heading", name="6 of 6 calls gave a verdict")).to_be_visible()
        page.get_by_text("The raw reply").first.click()
        assert_accessible()

        page.locator("#id_name").fill("candidate")
        page.get_by_role("button", name="Save in shadow").click()
        page.get_by_label("About this judge").get_by_text("More").click()
        page.get_by_role("link", name="Bias audits").click()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        settled(BiasAudit.objects.get())
    expect(page.get_by_text("Swapping the answers changes its verdict")).to_be_visible(timeout=20_000)
    assert_accessible()
