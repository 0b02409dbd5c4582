import json
import random
import threading

import pytest
from click.testing import CliRunner
from django.db import transaction

from calibration.gold.queries import find_version, working_half
from calibration.governance.fixed_sets import choose_fixed_set, start_fixed_runs
from calibration.runs.queries import latest_calibration
from calibration.stats.cuts import errors_by_cut, paired_gain
from calibration.stats.scoring import JudgeAnswer, Observation
from judgegov.base.access.roles import OPERATOR
from judgegov.base.db import run as run_sql
from judgegov.cli.commands import calibrate
from judgegov.cli.commands import judge as judge_command
from review.authority.gate import appoint_first_judge, trust_provisionally
from review.authority.state import Authority
from review.calls.runner import finish
from review.criteria.table import default_table
from review.judges.actions import register_judge
from review.judges.kinds.cut import score_of
from review.judges.models import Judgment, LearnedPrompt
from review.judges.queries import find_judge
from review.privacy.erasure import erase
from tests import builders as b
from tests.judging import called_judge, send_and_judge, unjudged
from tests.processes import wait_for
from tests.races import at_once
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
GOLD = {"gold": "set", "purpose": "representative", "public": "A test"}


def run(command, ws, *arguments):
    done = CliRunner().invoke(
        command, [*arguments, "--workspace", ws.slug, "--gold", "set", "--json"], catch_exceptions=False
    )
    return json.loads(done.stdout)


def go_live(judge):
    appoint_first_judge(actor=OPERATOR, judge=judge)
    trust_provisionally(actor=OPERATOR, judge=judge)


def test_hhem_on_faithbench(shared_data):
    ws = b.workspace(judge="gpt-4o", provisional=False)
    case_ids = b.send(ws, b.read_jsonl(shared_data / "faithbench.jsonl"), **GOLD).case_ids
    found = run(judge_command.command, ws, "cut", "hhem-2.1", "--max-fpr", "0.2", "--name", "strict")
    assert (found["auroc"], found["always_fail"]) == pytest.approx((0.5883, 0.681), abs=5e-4)
    assert found["held_out"]["fpr"] <= 0.2

    truth = dict(find_version(ws, "set").cases.values_list("case_id", "verdict"))
    scores = {each["case_id"]: score_of(each, "") for each in Judgment.objects.filter(judge__name="hhem-2.1").values()}
    cuts = errors_by_cut(*([scores[case] for case in truth if truth[case] == side] for side in ("fail", "pass")))
    at = [next(each[1:] for each in cuts if each.cut >= cut) for cut in (0.5, 0.9, 0.97)]
    assert at == [(432, 17), (261, 109), (45, 184)]

    # Its calibration counts only the half that did not choose the cut, against any judge.
    against_parent = run(calibrate.command, ws, "--judge", "strict", "--baseline", "hhem-2.1")
    assert against_parent["gold_set_size"] == 750 - len(working_half(case_ids)) == found["held_out"]["gold_set_size"]
    assert (against_parent["fpr"], against_parent["baseline"]) == (found["held_out"]["fpr"], "hhem-2.1")
    assert latest_calibration(find_judge(ws, "strict"), find_version(ws, "set")) is None
    assert run(calibrate.command, ws, "--judge", "strict")["baseline"] == "gpt-4o"


def scored(name, confidence, **fields):
    return b.record(name, judgments=[{"judge": "scorer", "verdict": "pass", "confidence": confidence}], **fields)


def label(good):
    return [{"rater": "model-labelled", "verdict": "pass" if good else "fail"}]


def test_a_recorded_judges_later_judgments_are_cut_too():
    ws = b.workspace(judge="")
    b.send(ws, [scored(f"g{n}", 0.9 if n % 2 else 0.6, labels=label(n % 2)) for n in range(160)], **GOLD)
    owner = b.browser(b.member(ws, "evaluation_owner"))
    page = f"/w/{ws.slug}/judges/{find_judge(ws, 'scorer').pk}/cut/"
    assert "No cut is shown" in owner.get(f"{page}?percent=0.5").text
    assert "already exists" in owner.post(page, {"name": "scorer", "percent": 20}).text
    owner.post(page, {"name": "strict", "percent": 20})
    go_live(find_judge(ws, "strict"))
    direct = b.record("direct", judgments=[{"judge": "strict", "verdict": "pass", "confidence": 0.7}])
    b.send(ws, [scored("sure", 0.95), scored("unsure", 0.7), scored("silent", None), direct])
    assert [b.decision(ws, name) for name in ("sure", "unsure", "direct")] == [
        ("pass", "judge"),
        *[("fail", "judge")] * 2,
    ]
    assert b.reasons(ws, "silent") == ["no_verdict"]


@pytest.mark.django_db(transaction=True)
def test_a_judgment_that_commits_while_a_cut_is_made_is_cut_too():
    ws, stored = b.workspace(), threading.Event()
    parent = find_judge(ws, "live")

    def send():
        with transaction.atomic():
            b.send(ws, [b.record("racing", judgments=[{"judge": "live", "verdict": "pass", "confidence": 0.6}])])
            stored.set()
            wait_for(lambda: run_sql("SELECT 1 FROM pg_locks WHERE NOT granted", []).rows, 20)

    def cut():
        stored.wait(20)
        with transaction.atomic():
            settings = {"cut": 0.9, "criterion": ""}
            register_judge(actor=OPERATOR, workspace=ws, name="cut", kind="cut", parts=[parent.pk], settings=settings)

    assert at_once(send, cut) == [None, None]
    assert list(Judgment.objects.filter(judge__name="cut").values_list("verdict", flat=True)) == ["fail"]


def test_a_called_judges_cut_sends_nothing_again_and_shares_its_calls():
    def reply(shown):
        scores = dict.fromkeys(default_table().by_key, 5) | {"fluency": 5 if "good" in shown.answers[0] else 4}
        return {"verdict": "pass", "scores": scores}

    ws = b.workspace(judge="")
    records = [b.record(f"{'good' if n % 2 else 'poor'}-{n}", labels=label(n % 2)) for n in range(60)]
    b.send(ws, unjudged(*records), **GOLD)
    with Vendor(reply) as vendor:
        called_judge(ws, vendor, limits={"shadow_rate": 1, "concurrency": 32})
        run(calibrate.command, ws, "--judge", "called")
        assert (
            run(
                judge_command.command,
                ws,
                "cut",
                "called",
                "--criterion",
                "fluency",
                "--max-fpr",
                "0.3",
                "--name",
                "strict",
            )["cut"]
            == 5
        )
        assert run(calibrate.command, ws, "--judge", "strict", "--baseline", "called")["gain"] == 0.5
        assert len(vendor.requests) == 60

        go_live(strict := find_judge(ws, "strict"))
        send_and_judge(ws, [b.record("good"), b.record("poor")])
        assert [b.decision(ws, name) for name in ("good", "poor")] == [("pass", "judge"), ("fail", "judge")]
        assert len(vendor.requests) == 62

        choose_fixed_set(actor=OPERATOR, workspace=ws, source=find_version(ws, "set"))
        fixed = start_fixed_runs(actor=OPERATOR, judge=strict)[0]
        finish(fixed.run.batch)
        assert Judgment.objects.filter(judge=strict, run=fixed.run, verdict="fail").count() == 30
        vendor.served_model = "another-model"
        send_and_judge(ws, [b.record("good-later")])
        assert Authority(ws).state == "suspended"


@pytest.mark.parametrize("cases", [20, 200])
def test_an_equal_judge_or_one_that_always_fails_shows_a_gain_in_at_most_one_run_of_twenty(cases):
    chance, gains = random.Random(cases), [0, 0]

    def judged(truths, fails):
        return [
            Observation(n, truth, (JudgeAnswer("fail" if chance.random() < fails else "pass"),))
            for n, truth in enumerate(truths)
        ]

    for _ in range(300):
        truths = chance.choices(["pass", "fail"], [3, 7], k=cases)
        for place, fails in enumerate((0.3, 1)):
            gains[place] += (paired_gain(judged(truths, fails), judged(truths, 0.3), balanced=True).low or 0) > 0
    assert max(gains) <= 15


def test_erasing_what_a_judge_learned_from_stops_its_cuts_too():
    ws = b.workspace(judge="")
    case_ids = b.send(ws, [b.record(judgments=[])]).case_ids
    learned = LearnedPrompt.objects.create(workspace=ws, text="Mind the dates.", case_ids=list(case_ids))
    parent = register_judge(actor=OPERATOR, workspace=ws, name="learner", learned=learned)
    for name in ("strict", "spare"):
        register_judge(
            actor=OPERATOR,
            workspace=ws,
            name=name,
            kind="cut",
            parts=[parent.pk],
            settings={"cut": 0.9, "criterion": ""},
        )
    go_live(find_judge(ws, "strict"))
    erase(actor=OPERATOR, workspace=ws, case_ids=case_ids)
    assert list(ws.suspensions.values_list("judge__name", flat=True)) == ["strict"]
    assert find_judge(ws, "spare").state.mode == "retired"


def test_a_tuned_judges_auroc_leaves_out_the_cases_that_shaped_it():
    ws = b.workspace(judge="")
    case_ids = b.send(ws, [b.record(f"g{n}", judgments=[], labels=label(n % 2)) for n in range(40)], **GOLD).case_ids
    register_judge(actor=OPERATOR, workspace=ws, name="scorer", shaped_by=case_ids[:20])
    b.send(ws, [scored(f"g{n}", 0.7 if n >= 20 else 0.9 if n % 2 else 0.6) for n in range(40)])
    assert run(judge_command.command, ws, "cut", "scorer")["auroc"] == pytest.approx(0.5)
