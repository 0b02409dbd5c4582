import json
import random
import re
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from calibration.trust.trends import pass_rates
from judgegov.cli.commands.compare import command
from review.labels.models import Review
from review.routing import actions
from tests import builders as b
from tests.calibration.trust import scenes

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _in_this_database(monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))
    monkeypatch.setattr("judgegov.runtime.database.ready", nullcontext)


def compare(ws, *arguments, **options):
    done = CliRunner().invoke(command, [*arguments, "--workspace", ws.slug, "--json"], **options)
    return done.exit_code, json.loads(done.stdout)


def test_on_faithbench_people_see_a_worse_model_where_the_judge_sees_none(shared_data):
    ws = b.workspace(judge="gpt-4o")
    b.send(ws, b.read_jsonl(shared_data / "faithbench.jsonl"))

    status, found = compare(ws, "openai/GPT-3.5-Turbo", "cohere/command-r-08-2024", "--by", "model")
    assert (status, found["decision"], found["more_labels"]) == (1, "worse", 0)
    assert (found["a"], found["b"]) == pytest.approx((34 / 75, 14 / 75))
    assert [side["judge"]["count"] for side in found["sides"]] == [70, 68]

    status, found = compare(ws, "openai/gpt-4o", "openai/GPT-3.5-Turbo", "--by", "model")
    assert (status, found["decision"]) == (1, "insufficient_evidence")
    assert (found["outlook"], found["more_labels"]) == ("more_cases", found["more_cases"])


def test_the_queued_labels_settle_it_and_touch_no_other_release():
    ws = b.workspace(raters=1, audit_rate=0.02)
    for release, wrong in {"v1": 120, "v2": 40, "other": 40}.items():
        scenes.traffic(ws, 400 - wrong, wrong, release=release)
    owner, page = b.browser(b.member(ws, "evaluation_owner")), f"/w/{ws.slug}/releases/?a=v1&b=v2"
    assert compare(ws, "v1", "v2")[1]["difference"] is None
    scenes.answer(ws)
    assert "too early" in owner.get(page).text

    queued = owner.post(page, follow=True).text
    assert "Those that have no label yet go to the queue" in queued
    assert "widen the interval until they are rated" in queued
    waiting = Review.objects.filter(state="open")
    assert set(waiting.values_list("case__release", flat=True)) == {"v1", "v2"}
    assert compare(ws, "v1", "v2")[1]["more_labels"] >= waiting.count()
    scenes.answer(ws)
    status, found = compare(ws, "v1", "v2")
    assert status == 0
    assert found["intervals"]["difference"][0] < 0.2 < found["intervals"]["difference"][1]


def test_before_any_label_it_counts_those_that_are_queued_and_they_can_settle_it():
    ws = b.workspace(raters=1, audit_rate=0.05)
    scenes.traffic(ws, 400, release="v1")
    scenes.traffic(ws, 100, 300, release="v2")
    found = compare(ws, "v1", "v2")[1]
    assert (found["more_labels"], found["more_cases"], found["unqueued"]) == (ws.reviews.backlog().count(), 0, 0)
    scenes.answer(ws)
    assert compare(ws, "v1", "v2")[1]["decision"] == "worse"


def test_with_nothing_queued_it_asks_for_a_first_sample_and_not_for_every_case():
    ws = b.workspace(raters=1)
    for release in ("v1", "v2"):
        scenes.traffic(ws, 400, release=release)
    found = compare(ws, "v1", "v2")[1]
    assert 20 < found["unqueued"] == found["more_labels"] < 60


def test_where_labelling_every_case_would_not_settle_it_none_is_offered():
    ws = b.workspace(raters=1, audit_rate=0.85)
    for release in ("v1", "v2"):
        scenes.traffic(ws, 30, 30, release=release)
    scenes.answer(ws)
    found = compare(ws, "v1", "v2")[1]
    assert (found["outlook"], found["unqueued"], found["more_cases"] > 0) == ("more_cases", 0, True)
    b.browser(b.member(ws, "evaluation_owner")).post(f"/w/{ws.slug}/releases/?a=v1&b=v2")
    assert not ws.reviews.backlog().exists()


@pytest.mark.parametrize("by", ["release", "model"])
def test_a_count_of_cases_opens_those_cases(by):
    ws = b.workspace()
    for name, cases in {"old": 3, "new": 5, "other": 7}.items():
        scenes.traffic(ws, cases, **{by: name})
    owner = b.browser(b.member(ws, "evaluation_owner"))
    page = owner.get(f"/w/{ws.slug}/releases/?by={by}&a=old&b=new").text
    links = re.findall(r'href="([^"]*/cases/\?[^"]*)">(\d+)<', page)
    assert [(len(owner.get(url).context["page"].rows), int(count)) for url, count in links] == [(3, 3), (5, 5)]


def test_the_overview_and_the_comparison_give_one_pass_rate():
    ws = b.workspace(raters=1, audit_rate=0.3)
    scenes.traffic(ws, 70, 30, model="old")
    scenes.traffic(ws, 50, 50, model="new")
    scenes.answer(ws, leave=scenes.traffic(ws, 20, model="new", hard_types=["leap"]))
    found = compare(ws, "old", "new", "--by", "model")[1]
    rates = {each.generator: each.true.value for each in pass_rates(ws).generators}
    assert rates == pytest.approx({"old": found["a"], "new": found["b"]})


def test_a_backlog_widens_the_interval_and_never_drops_out():
    ws, labels = b.workspace(), [{"rater": "model-labelled", "verdict": "pass"}]
    b.send(ws, [b.record(release=release, labels=labels) for release in ("v1", "v2") for _ in range(200)])
    assert compare(ws, "v1", "v2")[1]["decision"] == "not_worse"
    b.send(ws, [b.record(release="v2", hard_types=["ambiguous"]) for _ in range(50)])
    found = compare(ws, "v1", "v2")[1]
    assert (found["decision"], found["sides"][1]["backlog"]) == ("insufficient_evidence", pytest.approx(0.2))
    assert found["intervals"]["difference"][0] < -0.2


@pytest.mark.django_db(transaction=True)
def test_a_pipelines_token_runs_it_in_ci(live_server):
    ws = b.workspace()
    for release, verdict in {"v1": "fail", "v2": "pass"}.items():
        b.send(
            ws, [b.record(release=release, labels=[{"rater": "model-labelled", "verdict": verdict}]) for _ in range(20)]
        )
    client = b.api(b.member(ws, "pipeline"))
    token = client.defaults["HTTP_AUTHORIZATION"].removeprefix("Bearer ")
    status, found = compare(ws, "v1", "v2", "--url", live_server.url, env={"JUDGEGOV_TOKEN": token})
    assert (status, found["decision"]) == (0, "better")
    unknown = client.get(f"/api/v1/workspaces/{ws.slug}/compare/?a=v1&b=v3")
    assert (unknown.status_code, "v2, v1" in unknown.text) == (404, True)
    assert client.get(f"/api/v1/workspaces/{ws.slug}/compare/?a=v1").status_code == 400
