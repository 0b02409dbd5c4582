import json
import random
from datetime import timedelta
from math import exp

import pytest
from click.testing import CliRunner
from django.utils import timezone

from calibration.risk.actions import adopt_risk_rule, fit_risk_rule, report_of
from calibration.risk.fitting import RiskFit
from calibration.risk.report import RiskRequest
from calibration.trust.models import Certificate
from calibration.trust.policy import TrustPolicy
from calibration.trust.replay import ReplayRequest, replay
from calibration.trust.report import report
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Refused
from judgegov.cli.commands.risk import command
from review.authority.state import Authority
from review.calls.runner import finish_traffic
from review.cases.queries import find_case
from review.judges.actions import register_judge
from review.labels.models import Review
from review.routing import actions
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.trust import scenes
from tests.judging import called_judge
from tests.repeating import set_once
from tests.review.teams.scenes import assign_one
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _seeded_draws(monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))


def fit(ws, **request):
    return fit_risk_rule(actor=OPERATOR, workspace=ws, request=RiskRequest(**request))


def untyped(shared_data, *names):
    records = b.read_jsonl(*(shared_data / f"{name}.jsonl" for name in names))
    return [{key: value for key, value in each.items() if key not in ("domain", "hard_types")} for each in records]


def case(name, confidence=0.99, second="pass", **fields):
    judgments = [{"judge": "live", "verdict": "pass", "confidence": confidence}]
    return b.record(name, judgments=judgments + ([{"judge": "second", "verdict": second}] if second else []), **fields)


def labelled(cases=300):
    """The judge passes all. It is wrong where it is unsure, and `second` then mostly says so."""
    chance, records = random.Random(1), []
    for number in range(cases):
        sureness = chance.uniform(0, 5)
        truth = "fail" if chance.random() < exp(-1.5 * sureness) else "pass"
        second = truth if chance.random() < 0.9 else {"pass": "fail", "fail": "pass"}[truth]
        labels = [{"rater": "model-labelled", "verdict": truth}]
        records.append(case(f"old-{number:03}", 1 / (1 + exp(-sureness)), second, labels=labels))
    return records


@set_once
def with_a_rule():
    ws = b.workspace(raters=1)
    b.send(ws, labelled())
    adopt_risk_rule(actor=OPERATOR, rule=fit(ws), replace_optional_rules=True)
    return ws


@pytest.fixture
def ruled():
    return with_a_rule()


@pytest.mark.parametrize(
    ("files", "judge", "limit", "share", "least_auroc"),
    [
        (("llmbar-natural", "llmbar-adversarial"), "gpt-4-rules", 0.05, 0.70, 0.87),
        (("arena",), "gpt-4-turbo", 0.10, 0.62, 0.78),
    ],
)
def test_the_share_kept_on_public_data(shared_data, files, judge, limit, share, least_auroc):
    ws = b.workspace("pairwise", judge=judge)
    b.set_policy(ws, TrustPolicy, error_limit=limit)
    b.send(ws, untyped(shared_data, *files))
    found = json.loads(CliRunner().invoke(command, ["fit", "--workspace", ws.slug, "--json"]).stdout)
    best = max(point["share"] for point in found["curve"] if point["error"] <= limit)
    assert best >= share
    assert found["signal"]
    assert found["intervals"]["auroc"][0] < least_auroc < found["auroc"]
    assert found["rule"]["errors"]["value"] <= 0.6 * limit
    assert found["cheaper"]["model_calls"] < found["rule"]["model_calls"]


def test_a_rule_fitted_on_half_of_llmbar_is_certified_on_the_other(shared_data):
    records = untyped(shared_data, "llmbar-natural", "llmbar-adversarial")
    random.Random(0).shuffle(records)
    truth = {each["id"]: each["labels"][0]["verdict"] for each in records}
    ws = b.workspace("pairwise", judge="gpt-4-rules", raters=1, audit_rate=0.75)
    b.set_policy(ws, TrustPolicy, error_limit=0.10)
    b.send(ws, records[:210], gold="half", purpose="representative", public="LLMBar")
    adopt_risk_rule(actor=OPERATOR, rule=fit(ws, gold="half"), replace_optional_rules=True)
    traffic = random.Random(0).choices(records[210:], k=1200)
    b.send(ws, [each | {"id": f"{each['id']} {number}"} for number, each in enumerate(traffic)], skip_labels=True)
    scenes.answer(ws, lambda name: truth[name.split()[0]])
    act_on_audits(ws)

    unaudited = Routing.objects.filter(decision__grant__isnull=False, audit_review=None)
    alone = unaudited.values_list("case__external_id", "decision__outcome")
    wrong = sum(truth[name.split()[0]] != outcome for name, outcome in alone)
    assert len(alone) >= 180
    assert wrong <= Certificate.objects.get(ended_at=None).error_limit * len(alone)


def test_coin_tosses_give_no_rule_to_adopt():
    ws, chance, records = b.workspace(), random.Random(2), labelled(200)
    for each in records:
        each["labels"][0]["verdict"] = chance.choice(["pass", "fail"])
    b.send(ws, records)
    rule = fit(ws)
    assert (report_of(rule).signal, report_of(rule).rule) == (False, None)
    assert report_of(rule).conclusion.startswith("No signal")
    with pytest.raises(Refused, match="useful cut"):
        adopt_risk_rule(actor=OPERATOR, rule=rule, replace_optional_rules=True)


def test_too_few_labels_say_so_on_the_page():
    ws = b.workspace()
    owner = b.browser(b.member(ws, "evaluation_owner"))
    for labels in (0, 20):
        b.send(ws, labelled(labels))
        assert "too few labels" in owner.post(f"/w/{ws.slug}/trust/risk/", follow=True).text


def test_risky_verdicts_go_to_people_and_the_trail_says_why(ruled):
    b.send(ruled, [case("sure"), case("unsure", 0.51, "fail")])
    assert (b.decision(ruled, "sure"), b.reasons(ruled, "unsure")) == (("pass", "judge"), ["high_risk"])
    owner = b.member(ruled, "evaluation_owner")
    trail = b.api(owner).get(f"/api/v1/workspaces/{ruled.slug}/trails/unsure/").json()
    assert trail["risk"] > 0.5
    assert "second disagrees" in trail["risk_causes"]
    assert "second disagrees" in b.browser(owner).get(f"/w/{ruled.slug}/cases/{find_case(ruled, 'unsure').pk}/").text
    rater = b.member(ruled, "reviewer")
    shown = b.browser(rater).get(f"/w/{ruled.slug}/rate/", follow=True).text
    assert "Question unsure" in shown
    assert "second disagrees" not in shown
    assert verify().problems == []


def test_a_missing_or_changed_adviser_counts_as_the_worst_that_it_could_say():
    ws, records = b.workspace(), labelled()
    for each in records:
        each["judgments"][1]["model"] = "first-model"
    b.send(ws, records)
    adopt_risk_rule(actor=OPERATOR, rule=fit(ws), replace_optional_rules=True)
    changed = case("changed-", 0.8)
    changed["judgments"][1]["model"] = "another-model"
    b.send(ws, [case("agreeing", 0.8), case("opposing", 0.8, "fail"), case("missing-", 0.8, None), changed])
    risk = {name: find_case(ws, name).routing.risk for name in ("agreeing", "opposing", "missing-", "changed-")}
    assert risk["agreeing"] < risk["opposing"] == pytest.approx(risk["missing-"]) == risk["changed-"]


def test_a_rule_in_force_is_not_measured_on_labels_that_it_has_seen(ruled):
    rule = ruled.risk_rules.get()
    kept = sum(often > 0.5 for often in rule.held_out.values())
    assert 0 < kept < len(rule.held_out) == 300
    assert report_of(fit(ruled)).today.errors.n == kept
    assert replay(ruled, ReplayRequest()).policies[-1].sent.count == 300 - kept


def test_the_riskiest_are_served_first_and_audits_keep_their_order(ruled, time_machine):
    time_machine.move_to(timezone.now().replace(minute=10) + timedelta(hours=1))
    for name, confidence in {"middle": 0.6, "lowest": 0.7, "topmost": 0.5}.items():
        b.send(ruled, [case(name, confidence, "fail")])
    b.set_policy(ruled, RoutingPolicy, audit_rate=1)
    b.send(ruled, [case("audit-1", 0.7, "fail"), case("audit-2", 0.5, "fail")])
    served = []
    b.drain(ruled, [b.member(ruled, "reviewer")], lambda case: served.append(case.external_id) or "fail")
    assert served == ["topmost", "middle", "lowest", "audit-1", "audit-2"]


def test_an_advisers_late_word_moves_a_case_in_the_queue(ruled, time_machine):
    time_machine.move_to(timezone.now().replace(minute=10) + timedelta(hours=1))
    b.send(ruled, [case("first", 0.51, None), case("second", 0.52, None)])
    b.send(ruled, [{"id": "first", "judgments": [{"judge": "second", "verdict": "pass"}]}])
    served = []
    b.drain(ruled, [b.member(ruled, "reviewer")], lambda case: served.append(case.external_id) or "fail")
    assert served == ["second", "first"]


def test_an_adviser_is_called_only_where_no_other_rule_sends_the_case_to_people():
    ws = b.workspace()
    with Vendor(lambda shown: "pass") as vendor:
        called_judge(ws, vendor, "second", limits={"shadow_rate": 0})
        b.send(ws, labelled())
        adopt_risk_rule(actor=OPERATOR, rule=fit(ws), replace_optional_rules=False)
        sent = b.send(ws, [case("plain", second=None), case("tricky", second=None, hard_types=["ambiguous"])])
        assert not Routing.objects.filter(case__external_id="plain").exists()
        finish_traffic(ws, sent.case_ids)
    assert len(vendor.requests) == 1
    assert b.decision(ws, "plain") == ("pass", "judge")
    assert "hard_type" in b.reasons(ws, "tricky")


def test_a_rule_is_the_way_back_for_a_closed_slice():
    ws, records = b.workspace(provisional=False, raters=1, audit_rate=1), labelled(700)
    truth = {each["id"]: each["labels"][0]["verdict"] for each in records}

    def audit(some):
        b.send(ws, some, skip_labels=True)
        scenes.answer(ws, truth.get)
        return [step.action for step in report(ws, refresh(ws)).next_steps]

    b.set_policy(ws, RoutingPolicy, earning=False)
    audit(records[:350])
    owner, rules = b.api(b.member(ws, "evaluation_owner")), f"/api/v1/workspaces/{ws.slug}/risk-rules/"
    fitted = owner.post(rules, {}, content_type="application/json").json()
    assert owner.post(f"{rules}{fitted['id']}/adopt/", {}, content_type="application/json").status_code == 200
    assert "Fit again" in audit(records[350:])
    assert Authority(ws).grant is None  # So far it has passed everything.
    b.show_failures(ws)
    refresh(ws)
    b.send(ws, [case("sure", 0.993), case("unsure", 0.51, "fail")])
    assert (b.decision(ws, "sure"), b.decision(ws, "unsure")) == (("pass", "judge"), None)
    assert Review.objects.filter(case__external_id="unsure", kind="escalation").exists()


def test_a_policy_cannot_name_another_workspaces_rule(ruled):
    with pytest.raises(Refused, match="no risk rule"):
        b.set_policy(b.workspace(), RoutingPolicy, risk_rule=ruled.risk_rules.get().pk)


def tuned_on(ws, records, name="tuned"):
    shaped_by = [find_case(ws, each["id"]).pk for each in records]
    return register_judge(actor=OPERATOR, workspace=ws, name=name, shaped_by=shaped_by)


def test_no_figure_rests_on_cases_that_an_adviser_or_a_replayed_judge_was_tuned_on():
    ws, records = b.workspace(), labelled(120)
    b.send(ws, records)
    tuned_on(ws, records[:50])
    b.send(ws, [each | {"judgments": [{"judge": "tuned", "verdict": "pass"}], "labels": []} for each in records])
    unasked = RiskFit(ws, RiskRequest())
    assert ([each.name for each in unasked.advisers], len(unasked.labels)) == (["second"], 120)
    assert len(RiskFit(ws, RiskRequest(advisers=["tuned"])).labels) == 70
    requests = (ReplayRequest(), ReplayRequest(judge="tuned"), ReplayRequest(panel=["tuned"]))
    assert [replay(ws, request).labelled for request in requests] == [120, 70, 70]


def test_a_rule_keeps_no_domain_that_is_personal_data():
    ws, records = b.workspace(), labelled()
    for each in records:
        each["domain"] = "customer@example.com" if each["labels"][0]["verdict"] == "fail" else "billing"
    b.send(ws, records)
    rule = fit(ws)
    assert "domain:billing" in json.dumps(rule.numbers)
    assert "customer@" not in json.dumps([rule.numbers, rule.report])


def test_an_adviser_that_skips_an_order_counts_as_missing():
    def pair(name, **second):
        record = b.pair(name)
        record["judgments"] += [{"judge": "second", "order": order, "verdict": said} for order, said in second.items()]
        return record

    ws = b.workspace("pairwise")
    truth = ["a" if number % 4 else "b" for number in range(200)]
    b.send(
        ws,
        [
            pair(f"old-{number:03}", ab="a", ba=verdict) | {"labels": [{"rater": "model-labelled", "verdict": verdict}]}
            for number, verdict in enumerate(truth)
        ],
    )
    adopt_risk_rule(actor=OPERATOR, rule=fit(ws), replace_optional_rules=True)
    b.send(ws, [pair("both-000", ab="a", ba="a"), pair("half-000", ab="a")])
    assert (b.decision(ws, "both-000"), b.decision(ws, "half-000")) == (("a", "judge"), None)


def test_a_bare_score_is_the_judges_confidence():
    def scored(name, score, **fields):
        return b.record(name, judgments=[{"judge": "live", "score": score}], **fields)

    ws = b.workspace(raters=1)
    assign_one(ws, "live", passes_from=0.5)
    b.send(ws, [scored(each["id"], each["judgments"][0]["confidence"], labels=each["labels"]) for each in labelled()])
    adopt_risk_rule(actor=OPERATOR, rule=fit(ws), replace_optional_rules=True)
    b.send(ws, [scored("sure", 0.99), scored("unsure", 0.51)])
    assert (b.reasons(ws, "sure"), b.reasons(ws, "unsure")) == ([], ["high_risk"])
