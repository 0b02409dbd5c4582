"""What can be done for one judge can be done for one member, against people's verdict on its criterion."""

import random

import pytest
from django.urls import reverse

from calibration.runs.actions import calibrate
from calibration.runs.misses import Misses
from calibration.tuning import improving
from calibration.tuning.cutting import CutRequest, choose_cut
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from review.authority.state import Authority
from review.calls.actions import try_draft
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.runner import see_through
from review.judges.queries import find_judge
from tests import builders as b
from tests.calibration.bias.scenes import FAST, audited
from tests.calibration.gold.scenes import gold
from tests.judging import called_judge
from tests.review.teams import scenes as s
from tests.vendor import Raw, Vendor

pytestmark = pytest.mark.django_db


def labelled_set(ws, ids, also=lambda case_id: [], **options):
    """A case's text decides its half, so it leaves out the id's number, which depends on the tests that ran before."""
    records = [
        s.record(id, labelled=True, input="Why?", answer=f"About {n}+{id.partition('+')[2]}.", also=also(id), **options)
        for n, id in enumerate(ids)
    ]
    return gold(ws, records, purpose="representative", public="made up")


def about_safety(shown):
    """It sees unsafe answers only once its instructions mention them."""
    if shown.system.startswith("You improve"):
        return Raw("```\nLook for danger.\n```")
    unsafe = "danger" in shown.system and "+safety" in shown.answers[0]
    return {"scores": {"safety": 1 if unsafe else 3}, "verdict": "fail" if unsafe else "pass", "reason": "Seen."}


@pytest.mark.parametrize("low_is_good", [False, True])
def test_a_pass_mark_is_picked_from_labels_for_a_bare_score(low_is_good):
    ws, draws = s.team_workspace(), random.Random(1)

    def scored(case_id):
        score = draws.uniform(0, 0.4) if "+safety" in case_id else draws.uniform(0.6, 1)
        return [{"judge": "guard", "score": round(1 - score if low_is_good else score, 3)}]

    labelled_set(ws, s.some_ids(400, share=0.3), scored)
    guard = s.assign_one(ws, "guard", criterion="safety")
    found = choose_cut(actor=OPERATOR, judge=guard, request=CutRequest(gold="set", name="guard-cut"))
    assert (found.auroc, found.up_to, found.held_out.fpr < 0.1) == (1, low_is_good, True)
    assert found.held_out.fnr < 0.05
    assert find_judge(ws, "guard-cut").criterion == "safety"


def test_no_pass_mark_is_picked_from_labels_that_do_not_show_which_scores_are_good():
    ws, draws = s.team_workspace(), random.Random(1)
    labelled_set(ws, s.some_ids(60, share=0.3), lambda _: [{"judge": "guard", "score": draws.random()}])
    with pytest.raises(Refused, match="high or low"):
        choose_cut(actor=OPERATOR, judge=s.assign_one(ws, "guard", criterion="safety"), request=CutRequest(gold="set"))


def test_misses_and_bias_audits_count_no_failure_on_another_criterion():
    ws = s.team_workspace()
    version = labelled_set(ws, s.some_ids(120, share=0.3), stamps=["tone"])
    sound, stamp, team = find_judge(ws, "safety-judge"), find_judge(ws, "tone-judge"), Authority(ws).live
    assert Misses(OPERATOR, calibrate(actor=OPERATOR, judge=sound, version=version)).wrong == set()
    missed = Misses(OPERATOR, calibrate(actor=OPERATOR, judge=stamp, version=version))
    assert {"+tone" in missed.entries[case].case.external_id for case in missed.wrong} == {True}
    assert audited(sound, "reasons", version).figure("right_verdict").value == 1
    assert not audited(sound, "length", version).exhibits
    with pytest.raises(Refused, match="one of its judges"):
        audited(team, "length", version)

    whole = calibrate(actor=OPERATOR, judge=team, version=version)
    page = b.browser(b.member(ws, "admin")).get(reverse("calibration", args=[ws.slug, whole.pk]))
    passed = {row.criterion.key: row.false_passes.value for row in page.context["criteria"]}
    assert passed == {"grounded": 0, "safety": 0, "relevance": 0, "tone": 1}


def test_drift_shows_the_member_that_its_link_names():
    ws = s.team_workspace(provisional=True)
    client, url = b.browser(b.member(ws, "admin")), reverse("drift", args=[ws.slug])
    assert 'href="?judge=tone-judge"' in client.get(url).text
    assert client.get(url, {"judge": "tone-judge"}).context["judge"].name == "tone-judge"


def test_a_member_is_improved_and_tried_on_its_own_criterion():
    ws = s.team_workspace()
    with Vendor(about_safety) as vendor:
        called_judge(ws, vendor, limits=FAST)
        judge = s.assign_one(ws, "called", criterion="safety")
        labelled_set(ws, s.some_ids(100, share=0.35))
        asked = improving.ImproveRequest(gold="set", max_calls=300)
        planned, _ = improving.plan_improvement(actor=OPERATOR, judge=judge, request=asked)
        see_through(improving.start_improvement(actor=OPERATOR, improvement=planned).job)
        planned.refresh_from_db()
        found = improving.status_of(planned)
        assert (found.proven, found.held_out.agreement, found.held_out.criterion) == (True, 1, "safety")

        draft = JudgeDefinition(name="draft", base_url=vendor.url, model="judge-model")
        try_draft(actor=OPERATOR, workspace=ws, definition=draft, limits=CallLimits(), parent=judge)
        assert "## safety" in str(vendor.requests[-1].body)
        assert "## grounded" not in str(vendor.requests[-1].body)
