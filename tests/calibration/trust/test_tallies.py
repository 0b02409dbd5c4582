import re
from datetime import timedelta

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from calibration.trust import changes, tallies
from calibration.trust.basis import current_basis
from calibration.trust.kept_evidence import present_evidence
from calibration.trust.models import Total
from calibration.trust.traffic import count_standing, weekly_cases
from calibration.trust.trends import pass_rates, trends
from judgegov.base.access.roles import OPERATOR
from review.cases.models import Case
from review.judges.models import Judgment
from review.judges.queries import live_judge
from review.routing.policy import RoutingPolicy
from review.routing.rerouting import widen_sample
from tests import builders as b
from tests.calibration.trust import scenes


def counted(ws):
    with present_evidence(ws) as evidence:
        cells = evidence.cells.all
    return cells, count_standing(current_basis(ws)), weekly_cases(ws), pass_rates(ws), trends(ws)


def test_kept_counts_equal_fresh_ones_after_every_kind_of_change(monkeypatch, time_machine):
    monkeypatch.setattr(tallies, "BLOCK", 16)
    time_machine.move_to("2027-01-01", tick=False)
    ws = b.workspace(raters=1, audit_rate=0.5)
    names = scenes.traffic(ws, 40, 10, domain="law") + scenes.traffic(ws, 20, hard_types=["x"])
    b.send(ws, [b.record("unjudged", hard_types=["x"], judgments=[])])
    label = [{"rater": "model-labelled", "verdict": "fail"}]
    unjudged = Case.objects.get(external_id="unjudged")
    steps = [
        lambda: None,
        lambda: scenes.answer(ws),
        lambda: scenes.traffic(ws, 5, domain="tax"),
        lambda: widen_sample(actor=OPERATOR, workspace=ws, probability=0.9),
        lambda: b.send(ws, [{"id": names[20], "labels": label}]),
        lambda: Case.objects.filter(external_id=names[3]).update(domain=""),
        lambda: Judgment.objects.create(case=unjudged, judge=live_judge(ws), failure="timeout"),
        lambda: time_machine.shift(timedelta(days=29)),
        lambda: b.set_policy(ws, RoutingPolicy, hard_type=False),
    ]
    seen = []
    for step in steps:
        step()
        with transaction.atomic():
            Total.objects.all().delete()
            fresh = counted(ws)
            transaction.set_rollback(True)
        assert counted(ws) == fresh
        assert fresh not in seen
        seen.append(fresh)


def test_only_the_block_that_changed_is_read_and_only_columns_that_are_watched(monkeypatch):
    monkeypatch.setattr(tallies, "BLOCK", 16)
    ws = b.workspace(raters=1, audit_rate=0.5)
    case = Case.objects.get(external_id=scenes.traffic(ws, 50)[25])
    counted(ws)
    Case.objects.filter(pk=case.pk).update(impact="low")
    with CaptureQueriesContext(connection) as queries:
        counted(ws)
    reads = [each["sql"] for each in queries if "decisions_routing" in str(each["sql"])]
    assert len(reads) == 5
    assert all(f"BETWEEN {case.pk // 16 * 16} AND {case.pk // 16 * 16 + 15}" in sql for sql in reads)
    assert set(re.findall(r'"cases_case"\."(\w+)"', str(reads))) == {"id", *changes.CASE_COLUMNS}
    assert set(re.findall(r'"labeling_review"\."(\w+)"', str(reads))) == {"id", *changes.REVIEW_COLUMNS}
