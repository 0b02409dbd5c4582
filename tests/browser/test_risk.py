import pytest
from playwright.sync_api import expect

from judgegov.base.access.actions import add_user, find_user
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.demo import ranking
from judgegov.demo.stage import SIMULATED_RATERS, account_name, simulation
from tests import builders as b

pytestmark = pytest.mark.browser


def test_an_owner_drops_a_useless_adviser_and_adopts_the_cheaper_rule(page, sign_in, assert_accessible):
    with simulation() as clock:
        for name in [*map(account_name, Role), *SIMULATED_RATERS]:
            add_user(actor=OPERATOR, username=name, password=None)
        ranking.play(clock)
    sign_in(find_user("demo-evaluation-owner"))
    page.goto("/w/demo-risk/trust/risk/")
    expect(page.get_by_text("Nearly as good: ranker-small.")).to_be_visible()
    assert_accessible()

    page.get_by_role("button", name="Fit again with these").click()
    expect(page.get_by_role("cell", name="ranker-tiny")).to_have_count(0)
    page.get_by_role("button", name="Replace the optional rules").click()
    expect(page.get_by_role("link", name="Risky cases")).to_be_visible()
    workspace = Workspace.objects.get(slug="demo-risk")
    doubts = [{"judge": "ranker-large", "verdict": "a", "confidence": 0.5}]
    b.send(workspace, [b.pair("doubtful", judgments=doubts)])
    page.get_by_role("link", name="Risky cases").click()
    page.get_by_role("link", name="doubtful").first.click()
    expect(page.get_by_text("mainly because")).to_be_visible()
