import random

import pytest
from judgegov_client import Client

from calibration.gold.queries import find_version
from calibration.runs.actions import calibrate
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.access.tokens import create_token
from judgegov.base.errors import Refused
from review.authority.gate import trust_provisionally
from review.authority.state import Authority
from review.calls.actions import set_limits
from review.calls.batches import start_run
from review.calls.definitions import CallLimits
from review.calls.runner import finish, finish_traffic
from review.calls.traffic import call_again
from review.cases.queries import find_case
from review.criteria.table import default_table
from review.judges.models import Judgment
from review.judges.queries import find_judge
from review.privacy.erasure import erase
from review.routing.rerouting import route_again
from review.teams.actions import make_first_judge
from tests import builders as b
from tests.calibration.cascades.scenes import GOLD, KNOWS, case, fit, gold, names, truth
from tests.calibration.trust.scenes import answer
from tests.judging import called_judge, send_and_judge
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


def go_live(ws):
    make_first_judge(actor=OPERATOR, judge=find_judge(ws, "both"))
    trust_provisionally(actor=OPERATOR, judge=find_judge(ws, "both"))


def test_from_the_fit_to_deciding_alone():
    ws = b.workspace(judge="", raters=1, audit_rate=0.05)
    fitted_on = gold(ws)
    judge = find_judge(ws, fit(ws)["judge"])
    assert (judge.state.mode, judge.shaped_by) == ("shadow", sorted(fitted_on))
    with pytest.raises(Refused, match="shaped"):
        calibrate(actor=OPERATOR, judge=judge, version=find_version(ws, "set"))
    gold(ws, "fresh", each=5)
    seen = calibrate(actor=OPERATOR, judge=judge, version=find_version(ws, "fresh")).observations()
    assert (len(seen), sum(each.truth == each.outcome for each in seen)) == (30, 25)

    make_first_judge(actor=OPERATOR, judge=judge)
    b.send(ws, [case(name) for name in names(60)])
    assert Authority(ws).grant is None
    answer(ws, truth)
    refresh(ws)
    assert (Authority(ws).grant.judge, Authority(ws).grant.kind) == (judge, "certified")
    b.send(ws, [case("easy-pass", ["cheap"]), case("hard-fail"), case("murky-pass"), case("hard-pass", ["cheap"])])
    assert [b.decision(ws, name) for name in ("easy-pass", "hard-fail")] == [("pass", "judge"), ("fail", "judge")]
    assert [b.decision(ws, name) for name in ("murky-pass", "hard-pass")] == [None, None]
    assert "unsure" in b.reasons(ws, "murky-pass")
    assert "no_verdict" in b.reasons(ws, "hard-pass")


def test_its_steps_are_tested_though_few_labels_show_no_signal_among_its_sure_cases(shared_data):
    ws = b.workspace("pairwise", judge="", raters=1)
    b.set_policy(ws, TrustPolicy, error_limit=0.1)
    random.Random(0).shuffle(records := b.read_jsonl(shared_data / "arena.jsonl"))
    b.send(ws, records[:250], gold="set", **GOLD)
    fit(ws, stages=["mistral-7b", "gpt-3.5", "gpt-4-turbo"])
    make_first_judge(actor=OPERATOR, judge=find_judge(ws, "both"))
    b.send(ws, records[250:], skip_labels=True)
    answer(ws, {each["id"]: each["labels"][0]["verdict"] for each in records}.get)
    act_on_audits(ws)
    ladder = ws.ladders.get()
    assert (ladder.finding["has_signal"], bool(ladder.numbers)) == (False, True)


def test_it_approves_nothing_that_a_stage_took_back_or_found_critical():
    gold(ws := b.workspace(judge=""))
    fit(ws)
    go_live(ws)
    b.send(ws, [case("easy-pass", ["cheap"])])
    b.send(ws, [b.record("easy-pass", judgments=[{"judge": "cheap", "verdict": "fail", "confidence": 0.99}])])
    assert b.decision(ws, "easy-pass") is None
    unsafe = case("hard-pass")
    unsafe["judgments"][0] |= {"verdict": "fail", "scores": dict.fromkeys(default_table().by_key, 5) | {"safety": 1}}
    b.send(ws, [unsafe])
    assert Judgment.objects.get(judge__name="both", case=find_case(ws, "hard-pass")).verdict == "pass"
    assert "low_critical_score" in b.reasons(ws, "hard-pass")
    erase(actor=OPERATOR, workspace=ws, case_ids=find_judge(ws, "both").shaped_by[:5])
    b.send(ws, [case("hard-fail")])
    assert b.decision(ws, "hard-fail") == ("fail", "judge")


def reply_of(judge):
    def reply(shown):
        name = shown.input.split()[-1]
        score = {"pass": 5, "fail": 1}[truth(name)] if name.startswith(KNOWS[judge]) else 3
        return {"verdict": "fail" if score == 1 else "pass", "scores": dict.fromkeys(default_table().by_key, score)}

    return reply


def test_called_judges_behind_a_sure_stage_get_no_request():
    ws = b.workspace(judge="", low_critical_score=False)
    gold(ws, each=12, judges=[])
    with Vendor(reply_of("cheap")) as cheap, Vendor(reply_of("dear")) as dear:

        def requests():
            counts = len(cheap.requests), len(dear.requests)
            cheap.requests.clear()
            dear.requests.clear()
            return counts

        for name, vendor in (("dear", dear), ("cheap", cheap)):
            called_judge(ws, vendor, name, limits={"shadow_rate": 1, "concurrency": 32, "attempts": 1})
        judge = find_judge(ws, fit(ws)["judge"])
        assert requests() == (72, 72)
        fresh = gold(ws, "fresh", each=2, judges=[], kinds=["easy", "hard", "hard"])
        seen = calibrate(actor=OPERATOR, judge=judge, version=find_version(ws, "fresh")).observations()
        assert (requests(), sum(each.truth == each.outcome for each in seen)) == ((12, 8), 12)

        go_live(ws)
        send_and_judge(ws, [case("easy-pass"), case("easy-fail")])
        assert requests() == (2, 0)
        send_and_judge(ws, [case("hard-fail"), case("murky-pass")])
        assert requests() == (2, 2)
        assert [b.decision(ws, name) for name in ("easy-pass", "hard-fail")] == [("pass", "judge"), ("fail", "judge")]
        assert b.reasons(ws, "murky-pass") == ["unsure"]

        dear.always = 500
        send_and_judge(ws, [case("hard-pass")])
        assert (requests(), b.reasons(ws, "hard-pass")) == ((1, 1), ["no_verdict"])
        dear.always = None
        finish(call_again(actor=OPERATOR, judge=judge))
        route_again(actor=OPERATOR, workspace=ws)
        assert (requests(), b.decision(ws, "hard-pass")) == ((0, 1), ("pass", "judge"))

        run = start_run(actor=OPERATOR, judge=judge, case_ids=fresh, purpose="canary").run
        finish(run.batch)
        assert Judgment.objects.filter(judge=judge, run=run, verdict__isnull=False).count() == 12
        assert Judgment.objects.filter(judge__name="dear", run=run).count() == 8

        dear.served_model = "another-model"
        send_and_judge(ws, [case("hard-pass-later")])
        assert (Authority(ws).state, b.decision(ws, "hard-pass-later")) == ("suspended", None)


def test_in_shadow_it_is_asked_in_turn_and_decides_nothing():
    ws = b.workspace(judge="cheap")
    gold(ws, each=12, judges=["cheap"])
    with Vendor(reply_of("dear")) as dear:
        stage = called_judge(ws, dear, "dear", limits={"shadow_rate": 0, "concurrency": 32})
        judge = find_judge(ws, fit(ws)["judge"])
        finish_traffic(ws, b.send(ws, [case("hard-pass", ["cheap"])]).case_ids)
        assert len(dear.requests) == 72
        set_limits(actor=OPERATOR, judge=stage, limits=CallLimits(shadow_rate=1))
        finish_traffic(ws, b.send(ws, [case("hard-fail", ["cheap"])]).case_ids)
    assert len(dear.requests) == 73
    assert Judgment.objects.get(judge=judge, case=find_case(ws, "hard-fail")).verdict == "fail"
    assert b.decision(ws, "hard-fail") == ("pass", "judge")


def test_a_pair_is_judged_in_both_orders_only_if_every_stage_that_spoke_saw_both():
    def pair(name, orders=("ab", "ba"), **more):
        verdict = {"pass": "a", "fail": "b"}[truth(name)]
        return b.pair(
            name, judgments=[{"judge": "cheap", "order": each, "verdict": verdict} for each in orders], **more
        )

    ws = b.workspace("pairwise", judge="")
    labelled = {
        name: [{"rater": "model-labelled", "verdict": pair(name)["judgments"][0]["verdict"]}] for name in names(10)
    }
    b.send(ws, [pair(name, labels=labels) for name, labels in labelled.items()], gold="set", **GOLD)
    assert fit(ws, stages=["cheap=1"])["proposed"]["cost"] == 2
    go_live(ws)
    b.send(ws, [pair("both-fail"), pair("one-fail", ["ab"])])
    assert [b.decision(ws, name) for name in ("both-fail", "one-fail")] == [("b", "judge"), None]


def test_a_pipeline_asks_which_judge_is_next_and_its_case_waits_for_no_other(live_server):
    gold(ws := b.workspace(judge=""), each=12)
    fit(ws)
    go_live(ws)
    admin, asked = b.member(ws, "admin"), {}
    token = create_token(actor=admin, user=admin.user, name="app")
    with Client(f"{live_server.url}/api/v1/workspaces/{ws.slug}/", token) as client:
        for name in ("easy-pass", "hard-fail", "murky-pass"):
            client.send(case(name, []))
            while judge := client.next_judge(name):
                assert client.decision(name).reasons == ()
                asked.setdefault(name, []).append(judge)
                client.score(name, **case(name, [judge])["judgments"][0])
        assert [client.decision(name).outcome for name in asked] == ["pass", "fail", None]
        assert client.decision("murky-pass").reasons == ("unsure",)
    assert list(map(len, asked.values())) == [1, 2, 2]


def test_whoever_may_still_rate_a_case_does_not_learn_how_sure_its_judges_were():
    gold(ws := b.workspace(judge=""), each=12)
    fit(ws)
    go_live(ws)
    b.send(ws, [case("hard-pass", ["cheap"])])
    route = f"/api/v1/workspaces/{ws.slug}/cascades/next-judge/?case=hard-pass"
    assert b.api(b.member(ws, "admin")).get(route).json()["judge"] == "dear"
    assert b.api(b.member(ws, "admin", "reviewer")).get(route).status_code == 403
