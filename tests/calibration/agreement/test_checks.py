import random

import pytest

from calibration.agreement import checks
from calibration.agreement.policy import CheckPolicy
from calibration.agreement.report import agreement_report
from calibration.trust.summary import refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from review.labels.models import Recusal, Review
from review.labels.seats import claim_seat, recuse
from review.queue.queries import summary
from review.routing.models import Decision
from review.routing.queries import status
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.fixture
def ws(monkeypatch):
    monkeypatch.setattr(checks, "draws", random.Random(1))
    ws = b.workspace()
    b.set_policy(ws, CheckPolicy, qualifying_checks=3, check_rate=0.25)
    b.send(ws, [b.record(f"known-{n}", labels=[{"rater": "earlier", "verdict": "fail"}]) for n in range(20)])
    b.send(ws, [b.record(f"real-{n}", impact="high") for n in range(24)])
    checks.add_known_answers(actor=OPERATOR, workspace=ws, sample=20)
    return ws


def test_checks_qualify_raters_and_never_count_as_traffic(ws):
    careful, careless, admin = b.member(ws, "reviewer", name="a"), b.member(ws, "reviewer"), b.member(ws, "admin")
    before = status(ws), summary(ws), Decision.objects.count(), agreement_report(ws)

    assert [checks.mix_in_checks(ws), checks.mix_in_checks(ws)] == [6, 0]
    assert refresh(ws).backlog.open == summary(ws)["reviews"] == 24
    standings = b.browser(admin).get(f"/w/{ws}/agreement/checks/").context["standings"]
    assert [unseen for _, unseen in standings] == [checks.pool(ws).count()] * 2
    for _ in range(3):
        b.rate_next(careful, ws, "fail")
        b.rate_next(careless, ws, "pass")
    checks.mix_in_checks(ws)

    assert (status(ws), summary(ws), Decision.objects.count(), agreement_report(ws)) == before
    raters = b.api(admin).get(f"/api/v1/workspaces/{ws}/known-answers/raters/").json()["raters"]
    assert [(each["status"], each["recent"]["count"]) for each in raters] == [("qualified", 3), ("failing", 0)]
    assert "0 of 3" in admin.user.deliveries.get(notice__kind="rater_failing").notice.text


def test_later_checks_come_at_irregular_gaps_and_never_twice(ws):
    rater, seen = b.member(ws, "reviewer"), []
    checks.mix_in_checks(ws)
    while rating := b.rate_next(rater, ws, "fail"):
        seen.append(rating.review.case.external_id)
        checks.mix_in_checks(ws)

    places = [place for place, case in enumerate(seen) if case.startswith("known")]
    assert places[:3] == [0, 1, 2]
    assert 3 <= len(places[3:]) <= 10
    assert len(set(seen)) == len(seen) == 24 + len(places)


def test_a_check_looks_like_any_assignment(ws):
    api, url = b.api(b.member(ws, "reviewer")), f"/api/v1/workspaces/{ws}/assignments/"
    ordinary = b.api(b.member(ws, "reviewer")).post(url).json()
    checks.mix_in_checks(ws)

    check = api.post(url).json()

    assert "known" in check["case"]["input"]
    assert (check.keys(), check["criteria"]) == (ordinary.keys(), ordinary["criteria"])


def test_a_skipped_check_is_replaced(ws):
    rater = b.member(ws, "reviewer")
    checks.mix_in_checks(ws)
    skipped = claim_seat(actor=rater, workspace=ws).review
    recuse(actor=rater, case=skipped.case, kind=Recusal.Kind.SKIP)

    assert checks.mix_in_checks(ws) == 1
    assert Review.objects.get(pk=skipped.pk).state == "cancelled"


def test_the_pool_takes_only_resolved_cases(ws):
    api, url = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws}/known-answers/"
    with pytest.raises(Refused, match="real-1"):
        checks.add_known_answers(actor=OPERATOR, workspace=ws, cases=["known-1", "real-1"])

    known = api.get(url).json()["results"][0]
    assert api.delete(f"{url}{known['id']}/").status_code == 204
    assert api.post(url, {"cases": [known["case"]]}, "application/json").json() == {"added": 1}


def test_a_failing_rater_gets_only_checks_until_qualified_again(ws):
    b.set_policy(ws, CheckPolicy, qualifying_checks=2, recent_checks=2, check_rate=0, hold_failing=True)
    rater = b.member(ws, "reviewer")
    for verdict in ("pass", "fail"):
        checks.mix_in_checks(ws)
        assert [b.rate_next(rater, ws, verdict).review.kind for _ in range(2)] == ["check"] * 2
    assert claim_seat(actor=rater, workspace=ws) is None
    assert b.api(rater).get(f"/api/v1/workspaces/{ws}/assignments/status/").json()["state"] == "paused"

    checks.mix_in_checks(ws)

    assert b.rate_next(rater, ws, "fail").review.kind == "escalation"


def test_a_known_answer_that_people_have_corrected_no_longer_counts_against_a_rater(ws):
    rater = b.member(ws, "reviewer")
    checks.mix_in_checks(ws)
    case = b.rate_next(rater, ws, "pass").review.case
    b.send(ws, [b.record(case.external_id, labels=[{"rater": "earlier", "verdict": "pass"}])])
    assert checks.standings(ws)[0].answered == 0


def endings(ws, rater):
    rows = b.api(rater).get(f"/api/v1/workspaces/{ws}/my-ratings/").json()["results"]
    return [(each["verdict"], each["outcome"], each["ending"]) for each in reversed(rows)]


def test_a_check_ends_with_its_known_answer_in_the_raters_history(ws):
    rater = b.member(ws, "reviewer")
    checks.mix_in_checks(ws)
    for verdict in ("pass", "fail"):
        b.rate_next(rater, ws, verdict)
    assert endings(ws, rater) == [("pass", "fail", "adjudicated"), ("fail", "fail", "consensus")]


def test_a_colleagues_open_check_changes_nothing_that_a_rater_sees():
    ws = b.workspace(raters=1)
    rater = b.member(ws, "reviewer", "auditor")
    b.send(ws, [b.record("decided", impact="high")])
    b.rate_next(rater, ws, "pass")
    b.send(ws, [b.record(impact="high")])
    checks.add_known_answers(actor=OPERATOR, workspace=ws, cases=["decided"])
    colleague = b.member(ws, "reviewer", "auditor")
    assert checks.mix_in_checks(ws) == 1
    assert endings(ws, rater) == [("pass", "pass", "consensus")]
    shown = [b.api(each).get(f"/api/v1/workspaces/{ws}/cases/decided/").json() for each in (rater, colleague)]
    assert [each["masked"] for each in shown] == [False, True]
