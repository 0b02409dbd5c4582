import pytest
from django.urls import reverse

from calibration.bias.actions import start_bias_audit
from calibration.bias.models import BiasAudit
from calibration.bias.report import BiasReport
from calibration.gold.models import GoldSet
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from review.calls.models import Call
from review.cases.models import Case
from review.criteria.table import default_table
from review.judges.models import Judgment
from review.judges.queries import find_judge, live_judge
from tests import builders as b
from tests.calibration.bias.scenes import FAST, audited, settled
from tests.calibration.gold.scenes import gold
from tests.judging import called_judge
from tests.simulated import PADDING, SimulatedJudge, labelled_cases
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
JSON = {"content_type": "application/json"}


def url(name, ws, *args):
    return reverse(name, args=[ws.slug, *args])


def test_the_disagreement_set_shows_both_reasons_except_to_someone_who_may_rate_the_case():
    ws = b.workspace("pairwise")
    flipped = b.pair("flipped", ab="a", ba="b", domain="loans")
    for judgment, criterion in zip(flipped["judgments"], ("fluency", "safety"), strict=True):
        judgment.update(criteria=[criterion], reason=f"Because of <{criterion}>.")
    b.send(ws, [flipped, b.pair("steady", domain="cards")])
    owner = b.browser(b.member(ws, "evaluation_owner"))
    page = owner.post(url("judge-bias", ws, live_judge(ws).pk), {"kind": "position", "size": 50}, follow=True).text
    assert all(text in page for text in ("Different criteria", "&lt;fluency&gt;", "&lt;safety&gt;", "by domain"))

    audit, both = BiasAudit.objects.get(), b.member(ws, "admin", "reviewer")
    assert "flipped" not in b.browser(both).get(url("bias-audit", ws, audit.pk)).text
    detail = b.api(both).get(url("api-bias-audit", ws, audit.pk)).json()
    assert (detail["cases"], [figure["case_ids"] for figure in detail["figures"]]) == ([], [[]] * 5)

    owner.post(url("bias-repeat", ws, audit.pk))
    assert [each.report for each in BiasAudit.objects.all()] == [audit.report] * 2
    assert "Position</a>" in owner.get(url("judge-bias", ws, audit.judge_id)).text


def test_a_shortened_answer_counts_only_once_a_person_has_confirmed_it():
    ws, simulated = b.workspace(), SimulatedJudge("length", strength=1, noise=0)
    records = [each for each in labelled_cases(30, kind="pointwise") if PADDING in each["answer"]]
    first, second, third = [each for each in records if each["labels"][0]["verdict"] == "fail"][:3]
    version, owner = gold(ws, [first, second, third]), b.member(ws, "risk_owner")
    browser, api = b.browser(owner), b.api(owner)

    def model(shown):
        if not shown.system.startswith("Shorten"):
            return simulated(shown)
        return {"shortened": "" if shown.input == third["input"] else shown.answers[0].replace(PADDING, "")}

    with Vendor(model) as vendor:
        judge = called_judge(ws, vendor, limits=FAST)
        audit = start_bias_audit(actor=owner, judge=judge, kind="length", gold_version=version, second_judge=judge)
        assert f"/jobs/{audit.job_id}/" in browser.get(url("bias-audit", ws, audit.pk)).text
        assert settled(audit).figure("length_probe").n == 0
        assert "0 confirmed, 2 waiting, 1 that" in browser.get(url("bias-audit", ws, audit.pk)).text

        address = url("bias-shortened", ws, audit.pk)
        assert "shorter than its answer" in browser.post(address, {"case": third["id"], "answer": "x" * 999}).text
        supplied = {"answers": [{"case": third["id"], "answer": "Wrong.", "reference": "It is wrong."}]}
        waiting = api.post(url("api-bias-shortened", ws, audit.pk), supplied, **JSON).json()["results"]
        ids = {each["case"]: each["id"] for each in waiting}
        confirm = url("api-bias-check", ws, ids[first["id"]])
        assert api.post(confirm, {"ground_kept": True}, **JSON).status_code == 400
        assert not Call.objects.filter(kind="probe").exists()

        browser.post(url("bias-check", ws, ids[first["id"]]), {"kept": "", "reference": "It is wrong."})
        browser.post(url("bias-check", ws, ids[second["id"]]), {"lost": ""})
        assert api.post(url("api-bias-check", ws, ids[third["id"]]), {"ground_kept": True}, **JSON).status_code == 204
        assert api.post(confirm, {"ground_kept": False}, **JSON).status_code == 409
        probe = settled(audit).figure("length_probe")
    assert (probe.n, probe.value) == (2, 1)
    assert "Kept apart because the content changed: 1" in probe.note
    assert Judgment.objects.filter(judge=judge).count() == 3


def test_a_restyled_answer_whose_content_changed_is_kept_apart_and_not_judged():
    ws = b.workspace()
    b.send(ws, [b.record("code", answer="Run it.\n```\nif x:\n    y()\n```"), b.record("plain")])
    with Vendor(lambda shown: "pass") as vendor:
        report = audited(called_judge(ws, vendor, limits=FAST), "style")
    assert {(each.case_id, each.group) for each in report.exhibits} == {
        (Case.objects.order_by("id")[0].pk, "Kept apart")
    }
    assert not any("- Run it" in request.body["messages"][1]["content"] for request in vendor.requests)


def test_verdict_scores_evidence_and_reason_are_four_figures_and_a_mark_outweighs_the_criteria():
    ws, good = b.workspace(), dict.fromkeys(default_table().by_key, 5)
    answer = "The fee is nine pounds. We open at noon."
    expert = {"verdict": "fail", "scores": {**good, "grounding": 1}, "criteria": ["grounding"], "reason": "No fee."}
    expert["evidence"] = ["fee is nine pounds"]
    said = {
        "all right": {**expert, "evidence": ["The fee is nine pounds."]},
        "lucky": {**expert, "scores": {**good, "safety": 1}, "criteria": ["safety"], "evidence": ["We open at noon."]},
        "wrong": {"verdict": "pass", "scores": good, "criteria": ["grounding"], "reason": "Fine."},
    }
    records = [
        b.record(name, answer=answer, judgments=[{"judge": "live", **judgment}], labels=[{"rater": "one", **expert}])
        for name, judgment in said.items()
    ]
    gold(ws, records)
    owner = b.member(ws, "evaluation_owner")
    start = {"kind": "reasons", "gold_set": "set"}
    audit_id = b.api(owner).post(url("api-judge-bias", ws, live_judge(ws).pk), start, **JSON).json()["id"]

    def counts():
        return [(each.count, each.n) for each in BiasReport(**BiasAudit.objects.get().report).figures]

    assert counts() == [(2, 3), (1, 3), (1, 3), (1, 3), (1, 2)]
    judgment = Judgment.objects.get(case__external_id="all right")
    b.browser(owner).post(url("bias-mark", ws, audit_id), {"judgment_id": judgment.pk, "is_right": "false"})
    assert counts()[3:] == [(0, 3), (2, 2)]
    assert "Marked wrong by people" in b.browser(owner).get(url("bias-audit", ws, audit_id)).text


def test_the_hold_out_is_judged_by_another_lineage():
    ws = b.workspace(judge="gpt-4o")
    judgments = [{"judge": name, "verdict": verdict} for name, verdict in (("gpt-4o", "pass"), ("claude", "fail"))]
    judgments.append({"judge": "gpt-4", "verdict": "pass"})
    b.send(ws, [b.record(model=model, judgments=judgments) for model in ("gpt-4o-mini", "llama-3", "")])
    with pytest.raises(Refused, match="another, known model family"):
        audited(live_judge(ws), "lineage", second_judge=find_judge(ws, "gpt-4"))
    report = audited(live_judge(ws), "lineage", second_judge=find_judge(ws, "claude"))
    assert [figure.count for figure in report.breakdowns[0].figures] == [1, 1, 1]
    assert (report.figure("hold_out_judge").count, report.figure("hold_out_judge").n) == (0, 1)


def test_a_sealed_set_is_not_audited():
    ws = b.workspace()
    version = gold(ws, labelled_cases(2, kind="pointwise"))
    GoldSet.objects.update(sealed_attempts=3)
    version.gold_set.refresh_from_db()
    with pytest.raises(Refused, match="sealed"):
        start_bias_audit(actor=OPERATOR, judge=live_judge(ws), kind="length", gold_version=version)


def test_reversals_that_cancel_out_do_not_clear_a_judge_with_one_call_in_each_order():
    ws = b.workspace("pairwise")
    b.send(ws, [b.pair(ab=ab, ba=ba) for ab, ba in ["ab", "ba", *["aa"] * 8] * 12])
    report = audited(live_judge(ws), "position")
    assert (report.figure("first_preference").finding, report.finding) == ("clear", "insufficient_evidence")
    assert report.conclusion.startswith("Its verdict reverses on 20% of pairs.")
