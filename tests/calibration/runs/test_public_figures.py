import json

import pytest

from calibration.gold.queries import find_version
from calibration.runs.actions import calibrate
from judgegov.base.access.roles import OPERATOR
from review.authority.state import Authority
from review.judges.queries import find_judge
from tests import builders as b
from tests.calibration.gold.scenes import gold

pytestmark = pytest.mark.django_db


def imported(shared_data, name, live, purpose="stress"):
    ws = b.workspace("pointwise" if name == "faithbench" else "pairwise", judge=live)
    gold(ws, b.read_jsonl(shared_data / f"{name}.jsonl"), name="gold", purpose=purpose, public=name)
    return ws


def calibrated(ws, judge):
    return calibrate(actor=OPERATOR, judge=find_judge(ws, judge), version=find_version(ws, "gold"))


def assert_figures(ws, expected):
    for judge, figures in expected.items():
        summary = calibrated(ws, judge).summary
        for name, figure in figures.items():
            if isinstance(figure, dict):
                assert summary["counts"][name] == [figure["count"], figure["n"]], (judge, name)
                assert summary["intervals"][name] == pytest.approx([figure["low"], figure["high"]], abs=1e-4)
            assert summary[name] == pytest.approx(figure["value"] if isinstance(figure, dict) else figure, abs=1e-4)


@pytest.fixture(scope="module")
def expected(shared_data):
    return json.loads((shared_data / "expected.json").read_text())


def test_llmbar_natural_gives_every_judges_figures_and_activates_a_good_live_judge(shared_data, expected):
    ws = imported(shared_data, "llmbar-natural", "gpt-4-rules", "representative")
    assert_figures(ws, expected["llmbar-natural"])
    assert Authority(ws).state == "active"


def test_llmbar_adversarial_gives_every_judges_figures_and_promotes_over_the_plain_prompt(shared_data, expected):
    ws = imported(shared_data, "llmbar-adversarial", "gpt-4-plain")
    assert_figures(ws, expected["llmbar-adversarial"])
    assert calibrated(ws, "gpt-4-reference").summary["decision"] == "promote"
    assert Authority(ws).state == "provisional"


def test_against_a_better_baseline_the_evidence_is_short_or_against(shared_data):
    ws = imported(shared_data, "llmbar-adversarial", "gpt-4-rules")
    short = calibrated(ws, "gpt-4-reference").summary
    assert short["decision"] == "insufficient_evidence"
    assert "p = 0.076" in short["conclusion"]
    assert f"About {short['more_labels']} more labels" in short["conclusion"]
    assert calibrated(ws, "gpt-4-cot").summary["decision"] == "reject"


def test_on_faithbench_better_agreement_does_not_hide_more_false_passes(shared_data, expected):
    ws = imported(shared_data, "faithbench", "gpt-3.5-turbo", "representative")
    assert_figures(ws, expected["faithbench"])
    assert Authority(ws).state == "none"
    calibration = calibrated(ws, "gpt-4o")
    checks = {"thresholds": "fail", "beats_baseline": "pass", "no_more_missed_failures": "fail"}
    assert calibration.summary["checks"] == checks
    client = b.browser(b.member(ws, "auditor"))
    for path in (f"calibrations/{calibration.pk}/", f"judges/{calibration.judge_id}/compare/"):
        lead = client.get(f"/w/{ws.slug}/{path}").text.partition('class="callout-title">')[2][:200]
        assert "31 more failing answers than gpt-3.5-turbo (429 false passes against 398)" in lead
