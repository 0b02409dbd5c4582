import pytest

from review.judges.queries import get_judge, live_judge
from tests import builders as b
from tests.calibration.bias.scenes import FAST, audited
from tests.calibration.gold.scenes import gold
from tests.judging import called_judge, send_and_judge
from tests.simulated import OWN_MODEL, SimulatedJudge, labelled_cases
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


@pytest.fixture
def vendor():
    with Vendor(None) as vendor:
        yield vendor


def scene(vendor, simulated, kind, cases, **limits):
    ws, vendor.judge = b.workspace(kind, judge=""), simulated
    version = gold(ws, labelled_cases(cases, kind=kind), public="Made up")
    return called_judge(ws, vendor, mode="live", model=OWN_MODEL, limits=FAST | limits), version


@pytest.mark.parametrize(
    ("bias", "kind", "figure", "cases"),
    [
        ("position", "pairwise", "position_effect", 30),
        ("length", "pairwise", "length_lean", 50),
        ("length", "pointwise", "length_lean", 80),
        ("style", "pairwise", "list_probe", 60),
        ("lineage", "pairwise", "self_preference", 50),
        ("lineage", "pointwise", "self_preference", 80),
    ],
)
def test_a_planted_bias_is_caught_by_its_audit(vendor, bias, kind, figure, cases):
    judge, version = scene(vendor, SimulatedJudge(bias), kind, cases)
    report = audited(judge, bias, version)
    assert (report.finding, report.figure(figure).finding) == ("biased", "biased"), report.figure(figure)
    assert report.figure(figure).low > 0
    shown = {each.case_id for each in report.exhibits}
    assert len(shown) >= cases // 10
    assert set(report.figure(figure).case_ids) <= shown
    for one, other in (each.sides for each in report.exhibits):
        assert None not in (one.verdict, other.verdict)
        assert one.verdict != other.verdict
    assert not any(OWN_MODEL in request.body["messages"][1]["content"] for request in vendor.requests)


def test_a_noisy_unbiased_judge_is_caught_by_none_but_one_vote_is_no_longer_accepted(vendor):
    # One call at a time. Else calls with the same prompt swap their slips, and now and then that looks like a bias.
    judge, version = scene(vendor, SimulatedJudge(noise=0.133), "pairwise", 60, concurrency=1)
    reports = {kind: audited(judge, kind, version) for kind in ("position", "length", "style", "lineage", "reasons")}
    assert [kind for kind, report in reports.items() if report.finding == "biased"] == []
    assert reports["position"].figure("reversal_disagreement").value > 0.15
    assert "one vote is not accepted" in reports["position"].conclusion

    ws = judge.workspace
    assert get_judge(ws, judge.pk).required_repeats == 2
    b.send(ws, [{**b.pair("one vote"), "judgments": [{**each, "judge": "called"} for each in b.pair()["judgments"]]}])
    assert b.reasons(ws, "one vote") == ["no_verdict"]
    with_a_first = iter("ab")
    vendor.judge = lambda shown: next(with_a_first) if shown.answers[0].startswith("First") else "b"
    send_and_judge(ws, [b.pair("majority")])
    assert (b.decision(ws, "majority"), "unstable" in b.reasons(ws, "majority")) == (None, True)


def test_the_mtbench_panel_is_worth_about_1_7_votes(shared_data):
    ws = b.workspace("pairwise", judge="gpt-4o")
    b.send(ws, b.read_jsonl(shared_data / "mtbench.jsonl"))
    report = audited(live_judge(ws), "lineage")
    assert (report.figure("all_votes").count, round(report.figure("all_votes").value, 1)) == (6, 1.7)
    assert "worth 1.7 independent votes" in report.conclusion
