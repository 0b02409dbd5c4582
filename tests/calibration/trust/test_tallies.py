from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import transaction

from calibration.trust import tallies
from calibration.trust.basis import current_basis
from calibration.trust.kept_evidence import present_evidence
from calibration.trust.models import BlockCount, Total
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


@transaction.atomic
def counted_afresh(ws):
    Total.objects.all().delete()
    fresh = counted(ws)
    transaction.set_rollback(True)
    return fresh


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
        fresh = counted_afresh(ws)
        assert counted(ws) == fresh
        assert fresh not in seen
        seen.append(fresh)


@pytest.mark.parametrize(
    "change",
    [
        {"domain": "tax"},
        {"impact": "high"},
        {"hard_types": ["leap"]},
        {"release": "v2"},
        {"model_a": "large"},
        {"model_b": "large"},
        {"created_at": datetime(2020, 1, 1, tzinfo=UTC)},
        {"weight": 4},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_to_a_case_reaches_the_figures(change):
    ws = b.workspace(raters=1, audit_rate=1)
    names = scenes.traffic(ws, 3, 1)
    scenes.answer(ws)
    before = counted(ws)
    Case.objects.filter(external_id=names[0]).update(**change)
    assert before != counted(ws) == counted_afresh(ws)


def test_only_the_block_that_changed_is_counted_again(monkeypatch):
    monkeypatch.setattr(tallies, "BLOCK", 16)
    ws = b.workspace(raters=1, audit_rate=0.5)
    case = Case.objects.get(external_id=scenes.traffic(ws, 50)[25])
    counted(ws)
    before = list(BlockCount.objects.values_list("pk", flat=True))
    Case.objects.filter(pk=case.pk).update(impact="low")
    counted(ws)
    assert set(BlockCount.objects.exclude(pk__in=before).values_list("block", flat=True)) == {case.pk // 16}


def test_the_figures_still_follow_changes_after_triggers_are_pruned():
    call_command("pgtrigger", "prune")
    ws = b.workspace()
    counted(ws)
    scenes.traffic(ws, 3)
    assert pass_rates(ws).overall.true.cases == 3
