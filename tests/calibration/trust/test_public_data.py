import json
import random

import pytest
from click.testing import CliRunner

from calibration.trust.annotator import could_judge_replace_a_rater
from calibration.trust.replay import ReplayRequest, replay
from calibration.trust.summary import refresh
from judgegov.cli.commands.report import command
from review.judges.queries import find_judge
from review.routing.queries import status
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.stats.test_alternative_annotator import PUBLISHED
from tests.calibration.trust import scenes as s


@pytest.fixture(scope="module")
def llmbar(shared_data):
    return b.read_jsonl(*sorted(shared_data.glob("llmbar-*.jsonl")))


def test_faithbench_certifies_nothing_and_its_true_pass_rate_is_found(shared_data):
    records = b.read_jsonl(shared_data / "faithbench.jsonl")
    ws = s.audited_workspace(judge="gpt-4o", audit_rate=0.2)
    s.declare(ws, domain="news")
    b.send(ws, records, skip_labels=True)
    s.answer(ws, {record["id"]: record["labels"][0]["verdict"] for record in records}.get)

    report = json.loads(CliRunner().invoke(command, ["--workspace", ws.slug, "--json"]).stdout)
    low, high = report["intervals"]["true_pass_rate"]
    assert 0.2 < low < 0.319 < high < 0.45
    assert round(report["judge_pass_rate"], 3) == 0.869
    assert (report["certified"], report["failing"]) == ([], [{"domain": "news"}])
    assert len(report["pass_rates"]["generators"]) == 10
    assert "In “news” it may not approve" in CliRunner().invoke(command, ["--workspace", ws.slug]).stdout


def test_on_llmbar_natural_is_certified_and_neighbor_goes_to_people(llmbar):
    ws = b.workspace("pairwise", judge="gpt-4-rules", raters=1, audit_rate=0.3, hard_type=False)
    s.declare(ws, domain="natural")
    s.declare(ws, domain="neighbor")
    labels = {}

    def resample(numbers):
        for number, record in zip(numbers, random.Random(numbers[0]).choices(llmbar, k=len(numbers)), strict=True):
            labels[f"{number}"] = record["labels"][0]["verdict"]
            judgments = [each for each in record["judgments"] if each["judge"] == "gpt-4-rules"]
            yield record | {"id": f"{number}", "judgments": judgments}

    b.send(ws, resample(range(10_000)), skip_labels=True)
    s.answer(ws, labels.get)
    figures = refresh(ws)
    natural, neighbor = s.row(figures, domain="natural"), s.row(figures, domain="neighbor")
    assert (natural.state, natural.error_limit, neighbor.state) == ("certified", 0.05, "failing")

    later = list(resample(range(10_000, 10_100)))
    b.send(ws, later, skip_labels=True)
    closed = {record["domain"]: set() for record in later}
    for record in later:
        closed[record["domain"]].add("no_authority" in b.reasons(ws, record["id"]))
    assert (closed["natural"], closed["neighbor"]) == ({False}, {True})


@pytest.mark.parametrize("as_gold", [False, True])
def test_replay_on_llmbar_lets_72_then_50_then_2_errors_through(llmbar, as_gold):
    ws = b.workspace("pairwise", judge="gpt-4-rules")
    gold(ws, llmbar, public="LLMBar") if as_gold else b.send(ws, llmbar)
    before = status(ws)
    found = replay(ws, ReplayRequest(gold="set" if as_gold else None))
    assert [(each.name, each.errors.count, each.sent.count, each.model_calls) for each in found.policies] == [
        ("One vote", 72, 0, pytest.approx(1000)),
        ("+ reversal rule", 50, 30, pytest.approx(2000)),
        ("+ hard types", 2, 324, pytest.approx(2000)),
        ("Current policy", 2, 324, pytest.approx(2000)),
    ]
    assert {each.rule: (each.errors.count, each.verdict) for each in found.rules if each.on}["hard_type"] == (
        48,
        "earns_its_cost",
    )
    assert status(ws) == before


def test_mt_bench_gives_the_published_advantages(shared_data):
    ws = b.workspace("pairwise", judge="gpt-4o")
    b.send(ws, b.read_jsonl(shared_data / "mtbench.jsonl"))
    found = {name: could_judge_replace_a_rater(find_judge(ws, name)) for name in PUBLISHED}
    assert {name: round(each.test.advantage, 2) for name, each in found.items()} == PUBLISHED
    assert {each.could_replace for each in found.values()} == {False}

    page = b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/judges/{find_judge(ws, 'gpt-4o').pk}/annotator/")
    assert "0.77" in page.text
