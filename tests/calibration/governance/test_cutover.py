import pytest

from calibration.gold.models import GoldSet
from calibration.governance.attention import attention
from calibration.governance.audits import start_regression_audit
from calibration.governance.comparison import Comparison
from calibration.governance.cutover import promote, propose_not_worse, review_difference, roll_back, sign_proposal
from calibration.governance.monitors import marks
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Conflict, Forbidden, Refused
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.judges.actions import set_mode
from review.judges.queries import live_judge
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.governance.scenes import said, truth

GROUNDS = {"basis": "A clearer rubric.", "remaining_biases": "Prefers lists."}


def test_promotion_resets_the_baseline_and_rolling_back_gives_only_the_old_grant(scene):
    before = Authority(scene.ws).grant
    scene.promote()
    assert (live_judge(scene.ws).name, Authority(scene.ws).state) == ("better", "active")
    assert scene.calibrate("twin").baseline.name == "better"
    (case,) = scene.traffic(1, ["better"])
    assert b.decision(scene.ws, case) == (truth(case), "judge")

    roll_back(actor=scene.risk, workspace=scene.ws, reason="Too slow.")
    after = Authority(scene.ws).grant
    assert (after.judge.name, after.kind, after.expires_at) == ("live", "provisional", before.expires_at)
    assert [mark.label for mark in marks(scene.ws)] == ["New judge", "Rollback"]
    with pytest.raises(Conflict, match="no promotion"):
        roll_back(actor=scene.risk, workspace=scene.ws, reason="Again.")


def test_the_page_says_when_rolling_back_revives_a_retired_judge(scene):
    scene.promote()
    client, path = b.browser(scene.risk), f"/w/{scene.ws.slug}/governance/"
    assert "out of retirement" not in client.get(path).text
    set_mode(actor=OPERATOR, judge=scene.judge("live"), mode="retired")
    assert "out of retirement" in client.get(path).text


@pytest.mark.parametrize("change", ["limits", "judgments", "gold"])
def test_promotion_is_refused_once_its_evidence_has_changed(scene, change):
    scene.calibrate("better")
    evidence = Comparison(scene.judge("better")).evidence
    if change == "limits":
        b.set_policy(scene.ws, PromotionPolicy, max_fnr=0.29)
    elif change == "judgments":
        b.send(scene.ws, [b.record("gold-2", judgments=[{**said("better", "gold-2"), "repeat": 1}])])
    else:
        gold(scene.ws, [scene.gold_record(500)], purpose="representative", public="made up")
    with pytest.raises(Conflict, match="has changed"):
        promote(actor=scene.evaluation, judge=scene.judge("better"), evidence=evidence, **GROUNDS)
    assert live_judge(scene.ws).name == "live"


def test_every_required_set_must_pass_and_only_the_evaluation_owner_promotes(scene):
    gold(scene.ws, map(scene.gold_record, range(200, 210)), name="small", public="made up")
    with pytest.raises(Conflict, match="not been calibrated"):
        scene.promote()
    b.set_policy(scene.ws, PromotionPolicy, gold_sets=["set"])
    evidence = Comparison(scene.judge("better")).evidence
    with pytest.raises(Forbidden):
        promote(actor=scene.risk, judge=scene.judge("better"), evidence=evidence, **GROUNDS)
    assert scene.promote().judge.name == "better"


def test_a_new_major_miss_must_be_reviewed_even_where_another_was_mended(scene):
    def major(id, missed_by):
        judgments = [said(name, id, name == missed_by) for name in ("live", "better")]
        return b.record(id, impact="high", judgments=judgments, labels=[{"rater": "one", "verdict": "fail"}])

    added = [major("new-0", "better"), major("old-0", "live"), major("old-2", "live")]
    gold(scene.ws, added, purpose="representative", public="made up")
    with pytest.raises(Conflict, match="1 new major miss must be reviewed"):
        scene.promote()
    miss = Comparison(scene.judge("better")).differences[0]
    review_difference(actor=scene.risk, judge=scene.judge("better"), case_id=miss.candidate.case, finding="baseline")
    assert scene.promote().kind == "promotion"


def test_an_equal_judge_needs_the_not_worse_route_and_two_people(scene):
    with pytest.raises(Conflict, match="does no better"):
        scene.promote("twin")
    both, twin = b.member(scene.ws, "evaluation_owner", "risk_owner"), scene.judge("twin")
    asked = {"actor": both, "judge": twin, "evidence": Comparison(twin).evidence, **GROUNDS}
    with pytest.raises(Refused, match="criteria alone"):
        propose_not_worse(occasion="criteria_change", **asked)
    proposal = propose_not_worse(occasion="cheaper_model", **asked)
    with pytest.raises(Forbidden, match="two different people"):
        sign_proposal(actor=both, proposal=proposal, role="risk_owner")
    assert live_judge(scene.ws).name == "live"
    assert sign_proposal(actor=scene.risk, proposal=proposal, role="risk_owner").kind == "not_worse"
    assert Authority(scene.ws).grant.judge == twin


def test_a_sealed_set_splits_alpha_hides_its_cases_and_runs_out_of_attempts(scene):
    b.send(scene.ws, [b.record("gold-0", judgments=[said("third", "gold-0")])])
    GoldSet.objects.update(sealed_attempts=2)
    calibration = scene.calibrate("better")
    assert calibration.gate.beats_baseline.limit == 0.025
    assert (calibration.attempt, scene.calibrate("twin").attempt, scene.calibrate("live").attempt) == (1, 2, None)
    with pytest.raises(Refused, match="all 2 of its attempts"):
        scene.calibrate("third")
    assert Comparison(scene.judge("better")).differences == []
    assert b.browser(scene.risk).get(f"/w/{scene.ws.slug}/calibrations/{calibration.pk}/cases/").status_code == 403


def test_promoting_or_rolling_back_does_not_escape_a_suspension(scene):
    scene.suspend()
    scene.promote()
    assert (live_judge(scene.ws).name, Authority(scene.ws).state, Authority(scene.ws).grant) == (
        "better",
        "suspended",
        None,
    )
    roll_back(actor=scene.risk, workspace=scene.ws, reason="No better.")
    assert (Authority(scene.ws).state, Authority(scene.ws).grant) == ("suspended", None)
    scene.calibrate("live")
    assert Authority(scene.ws).grant is None


@pytest.mark.parametrize("failed", ["audit", "thresholds"])
def test_rolling_back_to_a_judge_that_has_failed_since_suspends(scene, failed):
    scene.fix_set()
    scene.promote()
    if failed == "audit":
        start_regression_audit(actor=scene.risk, judge=scene.judge("live"))
        scene.send_run(changed=10)
    else:
        scene.fail_thresholds("live")
    assert Authority(scene.ws).state == "active"
    roll_back(actor=scene.risk, workspace=scene.ws, reason="Too slow.")
    scene.calibrate("live")
    assert (Authority(scene.ws).state, Authority(scene.ws).grant) == ("suspended", None)


def test_a_refused_proposal_no_longer_asks_for_attention(scene):
    scene.calibrate("twin")
    twin = scene.judge("twin")
    asked = {"judge": twin, "evidence": Comparison(twin).evidence, "occasion": "cheaper_model", **GROUNDS}
    proposal = propose_not_worse(actor=scene.evaluation, **asked)
    assert "is proposed" in str(attention(Authority(scene.ws)))
    sign_proposal(actor=scene.risk, proposal=proposal, role="risk_owner", refusal="It is not cheaper.")
    assert "is proposed" not in str(attention(Authority(scene.ws)))
