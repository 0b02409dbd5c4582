"""Every figure against the truth, while people leave the hard cases for last."""

import random

import pytest

from calibration.releases.actions import ReleasePair, compare_releases
from calibration.risk.fitting import RiskFit
from calibration.risk.report import RiskRequest
from calibration.trust.replay import ReplayRequest, replay
from calibration.trust.trends import pass_rates, trends
from judgegov.base.access.roles import OPERATOR
from review.routing.models import Routing
from tests import builders as b
from tests.calibration.trust import scenes


def simulated(chance, number):
    """The judge errs on a third of the hard cases and a tenth of the others, mostly where it is unsure."""
    hard, truth = chance.random() < 0.4, "fail" if chance.random() < 0.4 else "pass"
    wrong = chance.random() < (0.33 if hard else 0.1)
    verdict = {"pass": "fail", "fail": "pass"}[truth] if wrong else truth
    confidence = chance.uniform(0.5, 0.8) if wrong else chance.uniform(0.65, 1)
    record = b.record(
        f"case-{number}",
        judgments=[{"judge": "live", "verdict": verdict, "confidence": confidence}],
        hard_types=["leap"] * hard,
        impact="high" if hard and chance.random() < 0.5 else "medium",
        release=chance.choice(["v1", "v2"]),
    )
    return record | {"metadata": {"truth": truth, "wrong": wrong, "hard": hard}}


def share(cases, event):
    return sum(map(event, cases)) / len(cases)


def figures_and_truths(ws, records):
    sent = set(Routing.objects.filter(workspace=ws).exclude(reasons=[]).values_list("case__external_id", flat=True))
    cases = [each | each["metadata"] | {"sent": each["id"] in sent} for each in records]
    alone, escalated = ([each for each in cases if each["sent"] is own] for own in (False, True))
    major = [each for each in cases if each["impact"] == "high" and each["truth"] == "fail"]
    wrong, passed = (lambda each: each["wrong"]), (lambda each: each["truth"] == "pass")
    found, (now, tried) = trends(ws), replay(ws, ReplayRequest(rules=[])).policies[-2:]
    compared = compare_releases(actor=OPERATOR, workspace=ws, pair=ReleasePair(a="v1", b="v2"))
    v1, v2 = (share([each for each in cases if each["release"] == name], passed) for name in ("v1", "v2"))
    figures = {
        "hard": (found.hard_case_accuracy.recent, 1 - share([each for each in cases if each["hard"]], wrong)),
        "major": (found.missed_major_failures.recent, share(major, wrong)),
        "audits": (found.overturned_on_audit.recent, share(alone, wrong)),
        "escalations": (found.overturned_on_escalation.recent, share(escalated, wrong)),
        "pass rate": (pass_rates(ws).overall.true, share(cases, passed)),
        "replay, sent": (now.sent, len(escalated) / len(cases)),
        "replay, errors": (now.errors_alone, share(alone, wrong)),
        "replay without rules": (tried.errors_alone, share(cases, wrong)),
        "risk fit, today": (RiskFit(ws, RiskRequest()).run()[1].today.errors, share(alone, wrong)),
    }
    intervals = {name: (own.low, truth, own.high) for name, (own, truth) in figures.items()}
    low, high = compared.intervals["difference"]
    return intervals | {"releases": (low, v2 - v1, high)}


def waiting_and_answered(seed):
    chance, ws = random.Random(seed), b.workspace(raters=1, audit_rate=0.5)
    records = [simulated(chance, number) for number in range(700)]
    b.send(ws, records)
    truth = {each["id"]: each["metadata"]["truth"] for each in records}
    slow = [each["id"] for each in records if chance.random() < (0.8 if each["metadata"]["wrong"] else 0.05)]
    for leave in (slow, ()):
        scenes.answer(ws, truth.get, leave=leave)
        yield figures_and_truths(ws, records)


def missed(figures):
    return [name for name, (low, truth, high) in figures.items() if not low <= truth <= high]


def test_intervals_hold_the_truth_while_the_errors_wait_and_narrow_once_they_are_answered():
    misses = []
    for seed in range(2):
        waiting, answered = waiting_and_answered(seed)
        misses += missed(waiting) + missed(answered)
        for name in waiting.keys() - {"replay, sent"}:
            assert answered[name][2] - answered[name][0] < waiting[name][2] - waiting[name][0], name
    assert len(misses) <= 2  # Of 40 intervals at 95%.


def test_open_escalations_count_like_the_answered_ones_and_not_like_the_audits():
    ws = b.workspace(raters=1, audit_rate=1, exempt_hard_types=["mild"])
    scenes.traffic(ws, 40, hard_types=["mild"])
    answered, still_open = (scenes.traffic(ws, size, size, hard_types=["leap"]) for size in (5, 25))
    scenes.answer(ws, leave=still_open)
    found = trends(ws).hard_case_accuracy.recent
    assert (found.n, found.value) == (40 + len(answered), pytest.approx(0.7))


def test_replay_counts_escalations_of_which_none_is_answered():
    ws = b.workspace(raters=1, audit_rate=1)
    scenes.traffic(ws, 60)
    scenes.answer(ws, leave=scenes.traffic(ws, 0, 40, hard_types=["leap"]))
    now, without_rules = replay(ws, ReplayRequest(rules=[])).policies[-2:]
    assert now.sent.value == pytest.approx(0.4)
    assert now.errors_alone.high < 0.1 < 0.4 < without_rules.errors_alone.high
    assert RiskFit(ws, RiskRequest()).run()[1].today.share == pytest.approx(0.6)
