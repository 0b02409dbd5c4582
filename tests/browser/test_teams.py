import pytest
from playwright.sync_api import expect

from review.authority.state import Authority
from tests import builders as b
from tests.review.teams import scenes as s

pytestmark = pytest.mark.browser


def scored(case_id):
    """The judge of safety calls everything harmless."""
    scores = {"faithfulness": 0.2 if "+grounded" in case_id else 0.9, "safety": "harmless"}
    judgments = [{"judge": name, "score": score} for name, score in scores.items()]
    return b.record(case_id, judgments=judgments, labels=[{"rater": "one", "scores": s.true_scores(case_id)}])


def test_an_owner_assigns_new_scores_and_learns_which_judge_holds_the_rest_back(page, sign_in, assert_accessible):
    ws = s.team_workspace(seated=False)
    b.send(ws, map(scored, s.some_ids(60, share=0.3)))
    sign_in(b.member(ws, "admin", "evaluation_owner").user)
    page.goto(f"/w/{ws.slug}/overview/")
    page.locator("main a[href$='/judges/team/']").first.click()
    page.get_by_label("faithfulness: answers for").select_option("grounded")
    page.get_by_label("faithfulness: passes with").select_option("At least")
    page.get_by_label("faithfulness: pass mark").fill("0.5")
    page.get_by_label("harmless").select_option("Passes")
    assert_accessible()
    page.get_by_role("button", name="Save").click()

    held_back = page.get_by_role("row").filter(has_text="Holds the rest back")
    expect(held_back).to_contain_text("Safety")
    assert list(Authority(ws).members) == ["grounded", "safety"]
    assert_accessible()
    held_back.get_by_role("link", name="100").click()
    page.locator("main tbody a").first.click()
    outcome = page.get_by_role("row").filter(has_text="harmless")
    expect(outcome).to_contain_text("Pass")
    expect(outcome).to_contain_text("Fail")
    assert_accessible()
