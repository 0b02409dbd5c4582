"""From import to calibration by the commands, with people answering through the API."""

import json
import random

import pytest
from click.testing import CliRunner

from judgegov.base.access.models import User
from judgegov.base.access.roles import Actor, Channel
from judgegov.base.audit.verification import verify
from judgegov.cli import load
from review.routing import actions
from tests import builders as b

pytestmark = pytest.mark.django_db


def run(line, *more):
    name, *arguments = line.split()
    result = CliRunner().invoke(load(name).command, [*arguments, *map(str, more)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def drain(actor, slug, answer):
    client, url = b.api(actor), f"/api/v1/workspaces/{slug}/assignments/"
    while (claimed := client.post(url)).status_code != 204:
        seat = claimed.json()
        rating = {"verdict": answer(seat["case"]), "criteria": [seat["criteria"][0]["key"]]}
        assert client.post(f"{url}{seat['id']}/rating/", rating, content_type="application/json").status_code < 300


def test_two_reviewers_drain_a_fifth_of_llmbar_and_their_labels_calibrate_the_judge(shared_data, tmp_path):
    records = b.read_jsonl(*sorted(shared_data.glob("llmbar-*.jsonl")))[::5]
    (file := tmp_path / "llmbar.jsonl").write_text("\n".join(map(json.dumps, records)))
    said = {
        each["id"]: {one["verdict"] for one in each["judgments"] if one["judge"] == "gpt-4-rules"} for each in records
    }
    swayed = {id for id, verdicts in said.items() if len(verdicts) > 1}
    hard = swayed | {each["id"] for each in records if each.get("hard_types")}
    better = {
        (each["input"], frozenset([each["answer_a"], each["answer_b"]])): each[f"answer_{each['labels'][0]['verdict']}"]
        for each in records
    }

    def as_llmbar(case):
        winner = better[case["input"], frozenset([case["answer_a"], case["answer_b"]])]
        return "a" if winner == case["answer_a"] else "b"

    ws = b.workspace("pairwise", slug="w", judge="gpt-4-rules")
    run("import --workspace w --skip-labels --public LLMBar", file)
    for _ in range(2):
        drain(b.member(ws, "reviewer"), "w", as_llmbar)
    status = run("status --workspace w --json")
    assert 0 < len(swayed) < len(hard) < len(records)
    decided = status["decided_by_judge"], status["decided_by_people"], status["pending"]
    assert decided == (len(records) - len(hard), len(hard), 0)

    admission = run("gold admit --workspace w --gold hard --purpose stress --json")
    assert (admission["admitted"], sum(admission["refused"].values())) == (len(hard), 0)
    labels = dict(ws.gold_sets.get().latest.cases.values_list("case__external_id", "verdict"))
    assert labels == {each["id"]: each["labels"][0]["verdict"] for each in records if each["id"] in hard}

    calibration = run("calibrate --workspace w --judge gpt-4-rules --gold hard --json")
    agreed = sum(said[id] == {label} for id, label in labels.items())
    assert calibration["gold_set_size"] == len(hard)
    assert calibration["agreement"] == pytest.approx(agreed / len(hard), abs=1e-4)
    assert calibration["reversal_disagreement"] == pytest.approx(len(swayed) / len(hard), abs=1e-4)
    assert verify().problems == []


def test_one_person_gets_from_their_own_file_to_a_calibration(tmp_path, monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))  # None of the three is drawn.
    (file := tmp_path / "mine.csv").write_text(
        "Question,Answer,Judge,Verdict\n"
        "Is the card free?,Yes. It is free.,mine,PASS\n"
        "What is the fee?,An invented fee.,mine,PASS\n"
        "When do you open?,An invented hour.,mine,FAIL\n"
    )
    run("workspace create w --kind pointwise --judge mine --raters 1 --provisional")
    run("user create me --workspace w --role admin --role reviewer")
    run("import --workspace w --rights gold", file)
    admit = "gold admit --workspace w --gold first --purpose representative --json"
    assert "--draw 1" in " ".join(run(admit)["advice"])
    assert run(f"{admit} --draw 1")["awaiting_review"] == 3

    me = Actor(User.objects.get(username="me"), Channel.BROWSER)
    drain(me, "w", lambda case: "fail" if "invented" in case["answer"] else "pass")
    assert run(admit)["admitted"] == 3
    calibration = run("calibrate --workspace w --judge mine --gold first --json")
    assert (calibration["gold_set_size"], calibration["fpr"], calibration["fnr"]) == (3, 0.5, 0)
