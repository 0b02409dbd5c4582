import numpy as np
import pytest

from calibration.stats.cascade import CascadeTable, best_of, chances
from calibration.stats.risk import ErrorLimit
from calibration.trust.policy import TrustPolicy
from review.judges.models import Judgment
from review.judges.queries import find_judge
from tests import builders as b
from tests.calibration.cascades.scenes import GOLD, fit, gold

pytestmark = pytest.mark.django_db
ARENA = ("mistral-7b=0.0002", "gpt-3.5=0.001", "gpt-4-turbo=0.02")


def test_it_settles_half_of_arena_at_a_tenth_wrong_for_little_over_half_the_price(shared_data):
    ws = b.workspace("pairwise", judge="gpt-4-turbo", provisional=False)
    b.set_policy(ws, TrustPolicy, error_limit=0.1)
    b.send(ws, b.read_jsonl(shared_data / "arena.jsonl"), gold="set", **GOLD)
    found = fit(ws, stages=ARENA)
    assert any(each["share"] >= 0.5 and each["error"] <= 0.1 and each["cost"] <= 0.012 for each in found["curve"])
    proposed, judge = found["proposed"], find_judge(ws, found["judge"])
    assert proposed["share"] >= 0.5
    assert proposed["error"] <= 0.1
    assert proposed["cost"] <= 0.012
    # The saved judge is the one that was described.
    sure = Judgment.objects.filter(judge=judge, confidence__gte=proposed["sure_from"]["a"])
    assert sure.count() / 500 == pytest.approx(proposed["share"], abs=0.03)


def table_of(chance, cases, skills):
    truth = chance.choice(["a", "b"], cases)
    said = [(np.where(truth == "a", skill, -skill) + chance.normal(size=cases))[:, None] for skill in skills]
    return CascadeTable(said, [1] * len(skills), truth, np.arange(cases), {"": ErrorLimit(0.1)})


def test_coin_toss_labels_earn_no_set_up():
    chance = np.random.default_rng(1)
    for _ in range(10):
        assert not any(best_of(curve, None) for curve in table_of(chance, 100, [0, 0]).curves().values())


def test_a_judge_that_gave_no_word_never_makes_a_stage_surer():
    table = table_of(np.random.default_rng(2), 200, [0.5, 1])
    values, fitted = np.hstack(table.said), table.fit((0, 1))
    assert (chances(fitted, values * [1, np.nan]) <= chances(fitted, values)).all()


def test_the_dear_judge_is_proposed_only_where_it_costs_less_than_the_reviews_that_it_saves():
    gold(ws := b.workspace(judge=""))
    client = b.api(b.member(ws, "evaluation_owner"))

    def post(**more):
        stages = [{"judge": "cheap", "price": 0.001}, {"judge": "dear", "price": 0.02}]
        body = {"gold": "set", "stages": stages, **more}
        return client.post(f"/api/v1/workspaces/{ws.slug}/cascades/", body, content_type="application/json")

    thrifty, thorough = post(review_cost=0.01).json(), post(review_cost=1).json()
    assert (thrifty["stages"], thorough["stages"], thorough["judge"]) == (["cheap"], ["cheap", "dear"], None)
    assert thorough["proposed"]["cost_with_reviews"] == pytest.approx(0.001 + 0.02 * 2 / 3 + 1 / 3)
    assert thrifty["proposed"]["cost_with_reviews"] == pytest.approx(0.001 + 0.01 * 2 / 3)
    assert "named twice" in post(stages=[{"judge": "cheap"}] * 2).text
    assert post(stages=[{"judge": "cheap", "price": -1}]).status_code == 400
    assert post(name="both").json()["judge"] == "both"
    assert "can't be a stage" in post(stages=[{"judge": "both"}]).text
    gold(ws, "half-judged", judges=["cheap"])
    assert "dear has judged 0 of the 150" in post(gold="half-judged").text


def test_the_page_asks_the_cheapest_first_and_saves_what_it_proposes():
    gold(ws := b.workspace(judge=""))
    owner, page = b.browser(b.member(ws, "evaluation_owner")), f"/w/{ws.slug}/judges/cascade/"
    assert page in owner.get(f"/w/{ws.slug}/judges/").text
    assert "Choose the judges" in owner.get(f"{page}?gold=set").text
    page += "?gold=set&judge_0=dear&price_0=0.02&judge_1=cheap&price_1=0.001&review_cost=1"
    assert "Ask cheap, then dear" in owner.get(page).text
    assert "already exists" in owner.post(page, {"name": "dear"}).text
    assert b.browser(b.member(ws, "reviewer")).post(page, {"name": "both"}).status_code == 403
    assert "Stage 2" in owner.post(page, {"name": "both"}, follow=True).text
    assert [each.name for each in find_judge(ws, "both").stages] == ["cheap", "dear"]
