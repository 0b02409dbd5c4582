from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from calibration.evidence.timeline import timeline
from calibration.governance.recalls import advance_recalls, recall, recall_failing_slice, recalls_of
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.actions import seal
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Refused
from judgegov.webhooks.actions import add_webhook
from judgegov.webhooks.tasks import deliver
from review.labels.models import Review
from tests import builders as b
from tests.calibration.governance.scenes import Scene, said, truth
from tests.receiver import receiving


def progress(scene):
    made = recalls_of(scene.ws).first()
    return made.total, made.pending, made.upheld, made.flipped


def test_recalled_cases_are_pending_until_people_decide_and_the_feed_tells_each_change(scene):
    wrong, right = scene.traffic(2, wrong=True, domain="legal"), scene.traffic(1, domain="legal")
    (spared,) = scene.traffic(1, domain="cards")
    base, pipeline = f"/api/v1/workspaces/{scene.ws.slug}", b.api(b.member(scene.ws, "pipeline"))
    asked = {"judge": "live", "reason": "It trusts citations.", "slice": {"domain": "legal"}}
    assert b.api(scene.risk).post(f"{base}/recalls/", asked, content_type="application/json").json()["pending"] == 3
    statuses = [pipeline.get(f"{base}/cases/{id}/").json()["status"] for id in (*wrong, *right, spared)]
    assert statuses == ["pending"] * 3 + ["decided"]
    scene.review()
    assert progress(scene) == (3, 0, 1, 2)

    changes, page = [], {"cursor": "0-0", "more": True}
    while page["more"]:
        page = pipeline.get(f"{base}/changes/", {"after": page["cursor"], "limit": 2}).json()
        changes += page["changes"]
    assert [change["status"] for change in changes] == ["pending"] * 3 + ["decided"] * 3
    assert {change["case"]: change["outcome"] for change in changes} == {id: truth(id) for id in (*wrong, *right)}
    assert pipeline.get(f"{base}/changes/", {"after": page["cursor"]}).json()["changes"] == []
    lost_in_a_restore = f"999999-{page['cursor'].partition('-')[2]}"
    assert pipeline.get(f"{base}/changes/", {"after": lost_in_a_restore}).status_code == 409


@pytest.mark.parametrize("has_grant", [True, False])
def test_another_judge_decides_recalled_cases_only_under_its_own_grant(scene, has_grant):
    records = [b.record(id, judgments=[said("live", id, wrong=True), said("better", id)]) for id in ("c-1", "c-2")]
    b.send(scene.ws, [*records, b.record("c-3", judgments=[said("live", "c-3")])])
    if has_grant:
        scene.promote()
    made = recall(actor=scene.risk, judge=scene.judge("live"), reason="Too kind.", rescorer=scene.judge("better"))
    assert list(made.cases.order_by("case_id").values_list("rescored", flat=True)) == ["pass", "fail", ""]
    assert progress(scene) == ((3, 1, 0, 2) if has_grant else (3, 3, 0, 0))
    scene.review()
    assert progress(scene) == (3, 0, 1, 2)


def test_a_period_without_decisions_is_refused(scene):
    scene.traffic(2)
    with pytest.raises(Refused, match="No decision"):
        recall(actor=scene.risk, judge=scene.judge("live"), reason="x", until=timezone.localdate() - timedelta(days=1))


def recall_legal(scene, **options):
    asked = {"slice_": {"domain": "legal", "verdict": "pass"}, "since": None, "reason": "It fails there.", **options}
    made = recall_failing_slice(judge=scene.judge("live"), **asked)
    advance_recalls(scene.ws)
    return made


def pending(scene, ids):
    return [id for id in ids if b.decision(scene.ws, id) is None]


def rule(scene, made, actor=None, **body):
    address = f"/api/v1/workspaces/{scene.ws.slug}/recalls/{made.pk}/rulings/"
    return b.api(actor or scene.risk).post(address, {"reason": "Low stakes.", **body}, content_type="application/json")


def test_a_failing_slice_loses_only_its_unconfirmed_approvals_since_the_evidence_began(db):
    scene = Scene(audit_rates=[{"dimension": "impact", "value": "low", "rate": 1}])
    ids, since = scene.traffic(2, domain="legal"), timezone.now()
    ids += scene.traffic(2, domain="legal", impact="low")
    scene.review()
    ids += scene.traffic(2, domain="cards") + scene.traffic(2, domain="legal")
    assert recall_legal(scene, slice_={"domain": "legal", "verdict": "fail"}) is None
    assert recall_legal(scene, since=since)
    assert pending(scene, ids) == ["case-7"]
    assert recall_legal(scene, since=since) is None


def test_its_cases_reach_the_feed_and_webhooks_and_queue_behind_other_work(scene):
    scene.traffic(2, domain="legal")
    with receiving() as receiver:
        add_webhook(actor=OPERATOR, workspace=scene.ws, url=receiver.url, topics=["decisions.changed"])
        recall_legal(scene)
        seal()
        deliver()
    (told,) = receiver.requests[0].json["data"]["cases"]
    (fed,) = b.api(scene.risk).get(f"/api/v1/workspaces/{scene.ws.slug}/changes/").json()["changes"]
    assert (told["id"], told["status"], told["cause"]) == (fed["case"], fed["status"], fed["cause"])
    assert (fed["case"], fed["status"], fed["cause"]) == ("case-1", "pending", "recalled")
    b.send(scene.ws, [b.record("later", impact="low", judgments=[])])
    assert b.rate_next(scene.reviewer, scene.ws, "pass").review.case.external_id == "later"


def test_an_owner_lets_the_unrated_ones_stand_by_a_recorded_decision(scene):
    ids, made = scene.traffic(6, domain="legal"), recall_legal(scene)
    b.rate_next(scene.reviewer, scene.ws, "fail")
    assert rule(scene, made, scene.reviewer, let_stand=True).status_code == 403
    assert rule(scene, made).status_code == 400
    assert rule(scene, made, let_stand=True).json()["let_stand"] == 2
    assert progress(scene) == (3, 0, 0, 1)
    assert [b.decision(scene.ws, id) for id in ids[1::2]] == [("fail", "people"), *[("pass", "judge")] * 2]
    assert not Review.objects.filter(state="open").exists()
    assert timeline(scene.ws, judge=made.judge)[0].title == "2 recalled decisions allowed to stand"
    assert rule(scene, made, let_stand=True).status_code == 409
    assert verify().problems == []


def test_nothing_is_let_stand_during_a_suspension(scene):
    ids, made = scene.traffic(2, domain="legal"), recall_legal(scene)
    scene.suspend()
    assert rule(scene, made, let_stand=True).status_code == 409
    assert pending(scene, ids) == ["case-1"]


def test_an_owner_has_them_rescored_from_the_page(scene):
    judgments = [said("live", "c-2", wrong=True), said("better", "c-2")]
    b.send(scene.ws, [b.record("c-2", domain="legal", judgments=judgments), b.record("c-3", domain="legal")])
    made = recall_legal(scene)
    scene.promote()
    browser, page = b.browser(scene.risk), reverse("recall", args=[scene.ws.slug, made.pk])
    assert "by judgegov, because blind audits" in browser.get(page).text
    answer = browser.post(page, {"rescorer": scene.judge("better").pk, "reason": "It is better."}, follow=True)
    assert "2 recalled decisions given to better to re-score" in answer.text
    assert [b.decision(scene.ws, id) for id in ("c-2", "c-3")] == [("fail", "judge"), None]
    assert Review.objects.get(state="open").case.external_id == "c-3"
