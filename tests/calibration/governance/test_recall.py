from datetime import timedelta

import pytest
from django.utils import timezone

from calibration.governance.recalls import recall, recalls_of
from judgegov.errors import Refused
from tests import builders as b
from tests.calibration.governance.scenes import said, truth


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
