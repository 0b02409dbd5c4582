from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from calibration.trust import tallies
from calibration.trust.evidence import count_traffic, current_basis
from calibration.trust.tallies import Tallies
from calibration.trust.trends import pass_rates, trends
from judgegov.base.access.roles import OPERATOR
from review.cases.models import Case
from review.routing.policy import RoutingPolicy
from review.routing.rerouting import widen_sample
from tests import builders as b
from tests.calibration.trust import scenes


def counted(ws):
    own = Tallies(ws)
    traffic = count_traffic(current_basis(ws), None, own)
    return sorted(traffic.cells, key=repr), traffic.first_routed, traffic.last_case, pass_rates(own), trends(own)


@pytest.mark.django_db(transaction=True)
def test_kept_counts_equal_fresh_ones_after_every_kind_of_change(monkeypatch, time_machine):
    monkeypatch.setattr(tallies, "INLINE_CASES", 10)
    monkeypatch.setattr(tallies, "BLOCK", 16)
    ws = b.workspace(raters=1, audit_rate=0.5)
    names = scenes.traffic(ws, 40, 10, domain="law") + scenes.traffic(ws, 20, hard_types=["x"])
    label = [{"rater": "model-labelled", "verdict": "fail"}]
    changes = [
        lambda: None,
        lambda: scenes.answer(ws),
        lambda: scenes.traffic(ws, 5, domain="tax"),
        lambda: widen_sample(actor=OPERATOR, workspace=ws, probability=0.9),
        lambda: b.send(ws, [{"id": names[20], "labels": label}]),
        lambda: Case.objects.filter(external_id=names[3]).update(domain=""),
        lambda: time_machine.move_to(Case.objects.first().received_at + timedelta(days=29)),
        lambda: b.set_policy(ws, RoutingPolicy, hard_type=False),
    ]
    monkeypatch.setattr(tallies, "KEPT_SECONDS", None)
    seen = []
    for change in changes:
        change()
        with transaction.atomic():
            fresh = counted(ws)
        assert counted(ws) == fresh
        assert fresh not in seen
        seen.append(fresh)

    Case.objects.filter(external_id=names[0]).update(impact="low")
    with CaptureQueriesContext(connection) as queries:
        counted(ws)
    assert sum("BETWEEN" in str(each["sql"]) for each in queries) == 3  # One block, for each of the three counts.
