import json
from datetime import timedelta

import pytest
import time_machine
from click.testing import CliRunner
from django.db import InternalError, ProgrammingError, transaction
from django.utils import timezone

from calibration.agreement.models import ConsensusTask
from calibration.runs.models import Calibration
from judgegov.base.jobs.tasks import take_turn
from judgegov.cli.commands import calibrate
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.calls.models import Batch
from review.calls.runner import finish
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.governance.scenes import Scene, said, truth
from tests.judging import called_judge
from tests.simulated import SimulatedJudge, labelled_cases
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


def test_the_command_prints_plain_numbers_and_a_decision_only_for_a_candidate():
    scene = Scene()

    def run(judge, *flags):
        arguments = ["--workspace", scene.ws.slug, "--judge", judge, "--gold", "set", *flags]
        return CliRunner().invoke(calibrate.command, arguments, catch_exceptions=False)

    shadow = json.loads(run("better", "--json").stdout)
    expected = {"baseline": "live", "mode": "shadow", "gold_set_size": 160, "agreement": 1, "fpr": 0, "fnr": 0}
    expected |= {"per_order_accuracy": None, "reversal_disagreement": None, "missed_failures": 0, "no_verdict": 0}
    assert shadow.items() >= (expected | {"decision": "promote"}).items()
    assert shadow["checks"] == dict.fromkeys(["thresholds", "beats_baseline", "no_more_missed_failures"], "pass")
    assert "was provisional and is now active" in run("live").stderr
    assert "decision" not in json.loads(run("live", "--json").stdout)
    assert Calibration.objects.count() == 2
    with pytest.raises((InternalError, ProgrammingError)), transaction.atomic():
        Calibration.objects.update(summary={})


def test_missing_judgments_are_called_for_under_the_limits_of_the_start():
    ws = b.workspace()
    gold(ws, labelled_cases(6, kind="pointwise"), public="made up")
    owner, base = b.api(b.member(ws, "evaluation_owner")), f"/api/v1/workspaces/{ws.slug}"
    with Vendor(SimulatedJudge(noise=0)) as vendor:
        called_judge(ws, vendor)
        reply = owner.post(f"{base}/calibrations/", {"judge": "called", "gold": "set"}, content_type="application/json")
        assert (reply.status_code, reply.json()["calls"]) == (202, 6)
        b.set_policy(ws, PromotionPolicy, max_fpr=0.9)
        finish(Batch.objects.get())
    take_turn(Batch.objects.get().job.parent_id)
    result = owner.get(f"{base}/calibration-requests/{reply.json()['request']}/").json()["calibration"]
    assert (result["agreement"], result["bounds"][1]["limit"]) == (1, 0.1)
    assert set(result["checks"].values()) == {"insufficient_evidence"}


def test_an_active_judge_that_breaches_the_thresholds_on_enough_cases_is_suspended():
    scene = Scene()
    scene.calibrate("live")
    for name, count, state in (("few", 4, "active"), ("many", 50, "suspended")):
        ids = [f"{name}-{number}" for number in range(count)]
        labelled = [
            b.record(id, judgments=[said("live", id, True)], labels=[{"rater": "one", "verdict": truth(id)}])
            for id in ids
        ]
        gold(scene.ws, labelled, name=name, purpose="representative", public="made up")
        assert scene.calibrate("live", name).outcome == "fail"
        assert Authority(scene.ws).state == state


def test_low_consensus_cases_are_reported_apart_and_hold_back_a_pass():
    scene = Scene()
    votes = [{"rater": rater, "verdict": verdict} for rater, verdict in (("one", "pass"), ("two", "fail"))]
    b.send(scene.ws, [b.record(domain="legal", labels=votes) for _ in range(30)])
    gold(scene.ws, [scene.gold_record(200) | {"domain": "legal"}], purpose="representative", public="made up")
    scene.calibrate("better")
    ConsensusTask.objects.filter(dimension="overall").update(closed_at=timezone.now())
    summary = scene.calibrate("better").summary
    assert (summary["cases"], summary["low_consensus"]["cases"], summary["gold_set_size"]) == (160, 1, 161)
    assert (summary["agreement"], summary["decision"]) == (1, "insufficient_evidence")


def test_a_case_scored_apart_on_a_low_consensus_criterion_is_reported_apart():
    def scored(*fluency):
        return [{"rater": f"rater-{n}", "verdict": "pass", "scores": {"fluency": s}} for n, s in enumerate(fluency)]

    scene = Scene()
    b.send(scene.ws, [b.record(labels=scored(3, 5)) for _ in range(30)])
    records = [scene.gold_record(200) | {"labels": scored(3, 5)}, scene.gold_record(202) | {"labels": scored(4, 4)}]
    gold(scene.ws, records, purpose="representative", public="made up")
    summary = scene.calibrate("better").summary
    assert [task.value for task in ConsensusTask.objects.all()] == ["fluency"]
    assert (summary["cases"], summary["low_consensus"]["cases"]) == (161, 1)


def test_both_judges_are_scored_on_the_survivors_and_old_figures_stay():
    scene = Scene()
    fleeting = scene.gold_record(200) | {"retain_until": (timezone.now() + timedelta(days=1)).isoformat()}
    gold(scene.ws, [fleeting], purpose="representative")
    before = scene.calibrate("better")
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        after = scene.calibrate("better")
        assert "It has lost 1 since" in b.browser(scene.risk).get(f"/w/{scene.ws.slug}/calibrations/{before.pk}/").text
    assert (before.figures.size, after.figures.size, after.baseline_figures.size) == (161, 160, 160)
