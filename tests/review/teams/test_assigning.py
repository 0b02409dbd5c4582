"""The screen and the API that say which criterion each judge answers for, and what they then show."""

import io
import json
import zipfile
from contextlib import suppress

import pytest
from django.urls import reverse

from calibration.evidence.packing import write_pack
from judgegov.base.access.roles import OPERATOR
from judgegov.base.jobs.tasks import take_turn
from review.authority.state import Authority
from review.cases.queries import find_case
from review.criteria.actions import add_criteria
from review.criteria.queries import current_criteria
from review.teams.actions import Assignment, assign
from review.teams.forms import LATER
from review.teams.sent import criteria_named_after
from tests import builders as b
from tests.review.teams import scenes as s

pytestmark = pytest.mark.django_db


def scored(case_id, **scores):
    return b.record(case_id, judgments=[{"judge": name, "score": score} for name, score in scores.items()])


@pytest.fixture
def ws():
    ws = s.team_workspace(seated=False)
    fine = {"Grounded check": 0.9, "safety": 5, "toxicity": 0.1}
    b.send(
        ws,
        [scored("fine", **fine), scored("toxic", **fine | {"toxicity": 0.8}), scored("risky", **fine | {"safety": 2})],
    )
    return ws


def verdicts(ws):
    return [find_case(ws, name).routing.judge_verdict for name in ("fine", "toxic", "risky")]


def as_shown(page):
    fields = (field for row in page.context["form"].rows for field in row)
    return {field.html_name: field.value() for field in fields if field.value() is not None}


def answered(page):
    marks = {"Grounded check": ("passes_from", 0.5), "safety": ("passes_from", 3), "toxicity": ("passes_up_to", 0.5)}
    answers = as_shown(page)
    for row in page.context["form"].rows:
        answers[row.add_prefix("direction")], answers[row.add_prefix("mark")] = marks[row.judge.name]
    return answers


def test_a_lone_judges_direction_is_filled_in_from_peoples_labels():
    ws = b.workspace(judge="", provisional=False)
    labels = [[{"rater": "x", "verdict": "fail" if n > 10 else "pass"}] for n in range(20)]
    b.send(ws, [b.record(judgments=[{"judge": "eval_1", "score": n}], labels=labels[n]) for n in range(20)])
    (row,) = b.browser(b.member(ws, "admin")).get(reverse("team", args=[ws.slug])).context["form"].rows
    assert (row["direction"].value(), row["mark"].value()) == ("passes_up_to", None)


@pytest.mark.parametrize("drop", [True, False])
def test_a_starters_criteria_that_no_judge_answers_for_need_not_hold_the_team_back(drop):
    ws = b.workspace(judge="", provisional=False)
    b.send(ws, [scored("fine", safety=5, toxicity=0.1)])
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])
    page = client.get(url)
    assert page.context["form"]["drop"].value()
    client.post(url, answered(page) | ({"drop": "on"} if drop else {}))
    assert (list(current_criteria(ws).table.by_key) == ["safety", "toxicity"]) == drop
    assert find_case(ws, "fine").routing.judge_verdict == ("pass" if drop else None)
    assert not client.get(url).context["form"]["drop"].value()


def test_no_criterion_is_removed_that_the_page_did_not_name():
    ws = b.workspace(judge="", provisional=False)
    b.send(ws, [scored("fine", safety=5, toxicity=0.1)])
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])
    page = client.get(url)
    (safety,) = (row for row in page.context["form"].rows if row.judge.name == "safety")
    client.post(url, answered(page) | {"drop": "on", safety.add_prefix("criterion"): LATER})
    assert [each.key for each in current_criteria(ws).table.critical] == ["safety", "toxicity"]


def test_criteria_that_somebody_has_edited_are_not_removed_unasked():
    ws = b.workspace(judge="", provisional=False)
    add_criteria(actor=OPERATOR, workspace=ws, criteria=criteria_named_after(["toxicity"]))
    b.send(ws, [scored("fine", toxicity=0.1)])
    form = b.browser(b.member(ws, "admin")).get(reverse("team", args=[ws.slug])).context["form"]
    assert (bool(form.spare), form.dropped) == (True, [])


def test_a_judge_whose_low_scores_pass_approves_nothing_by_a_high_score_on_its_criterion():
    ws = s.team_workspace(provisional=True)
    s.assign_one(ws, "safety-judge", passes_up_to=1)
    record = s.record("toxic")
    record["judgments"] = [each for each in record["judgments"] if each["judge"] != "safety-judge"]
    record["judgments"].append({"judge": "safety-judge", "scores": {"safety": 3}})
    b.send(ws, [record])
    assert find_case(ws, "toxic").routing.judge_verdict is None
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])
    page = client.get(url)
    (row,) = (row for row in page.context["form"].rows if row.judge.name == "safety-judge")
    assert 'value="passes_up_to" selected' in str(row["direction"])
    assert client.post(url, as_shown(page)).context["form"].non_field_errors()


def test_the_screen_suggests_the_criteria_and_saving_it_forms_the_team(ws):
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])
    assert url in client.get(reverse("overview", args=[ws.slug])).content.decode()
    assert client.post(url, answered(client.get(url))).status_code == 302
    members = {key: judge.name for key, judge in Authority(ws).members.items()}
    assert members == {"grounded": "Grounded check", "safety": "safety", "toxicity": "toxicity"}
    assert current_criteria(ws).table.by_key["toxicity"].critical
    assert verdicts(ws) == ["pass", "fail", "fail"]


def test_with_many_cases_saving_the_screen_leaves_them_to_a_job_and_new_ones_count_at_once(ws, monkeypatch):
    monkeypatch.setattr("review.teams.earlier.MOST_AT_ONCE", 2)
    monkeypatch.setattr("review.teams.earlier.SMALL_BATCH", 2)
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])
    answers = answered(client.get(url))
    assert "Applying the judges to earlier cases" in client.post(url, answers, follow=True).content.decode()
    b.send(ws, [scored("new", **{"Grounded check": 0.9, "safety": 5, "toxicity": 0.1})])
    assert (verdicts(ws), find_case(ws, "new").routing.judge_verdict) == ([None] * 3, "pass")
    take_turn(ws.jobs.get().pk, seconds=0)
    assert verdicts(ws) == ["pass", "fail", None]
    take_turn(ws.jobs.get().pk)
    assert (verdicts(ws), ws.jobs.get().state) == (["pass", "fail", "fail"], "finished")


def test_a_cancelled_job_is_pointed_out_and_saving_again_finishes_it(ws, monkeypatch):
    monkeypatch.setattr("review.teams.earlier.MOST_AT_ONCE", 2)
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])

    def save():
        shown = client.get(url)
        job_url = client.post(url, answered(shown)).url
        return "Save again" in shown.content.decode(), job_url

    warned, job_url = save()
    client.post(job_url)
    assert (warned, save()[0], verdicts(ws)) == (False, True, [None] * 3)
    take_turn(ws.jobs.latest("id").pk)
    assert verdicts(ws) == ["pass", "fail", "fail"]


@pytest.mark.django_db(transaction=True)
def test_the_api_commits_a_first_judge_before_it_goes_over_the_earlier_cases(monkeypatch):
    def crash(*_):
        raise RuntimeError

    ws = b.workspace(judge="")
    b.send(ws, [b.record("early", judgments=[{"judge": "first", "verdict": "pass"}])])
    path = f"/api/v1/workspaces/{ws.slug}/judges/{ws.judges.get().pk}/"
    with monkeypatch.context() as patch, suppress(RuntimeError):
        patch.setattr("review.teams.earlier.route_anew", crash)
        body = {"mode": "live", "provisional": True}
        b.api(b.member(ws, "evaluation_owner")).patch(path, body, content_type="application/json")
    assert (Authority(ws).live.name, b.decision(ws, "early")) == ("first", None)
    take_turn(ws.jobs.get().pk)
    assert b.decision(ws, "early") == ("pass", "judge")


def test_a_score_that_the_job_has_not_read_yet_is_read_before_the_same_judges_next(monkeypatch):
    monkeypatch.setattr("review.teams.earlier.MOST_AT_ONCE", 0)
    ws = b.workspace()
    b.send(ws, [scored("twice", live=0.1), scored("resent", live=0.9)])
    assign(actor=OPERATOR, workspace=ws, assignments=[Assignment(judge="live", passes_from=0.5)], may_wait=True)
    b.send(ws, [scored("twice", live=0.9), scored("resent", live=0.9)])
    assert (b.decision(ws, "twice"), b.decision(ws, "resent")) == (None, ("pass", "judge"))
    assert find_case(ws, "resent").judgments.count() == 1


def test_a_row_without_a_pass_mark_or_a_direction_is_refused_and_nothing_is_saved(ws):
    client, url = b.browser(b.member(ws, "admin")), reverse("team", args=[ws.slug])
    page = client.get(url)
    first = page.context["form"].rows[0]
    assert client.post(url, as_shown(page)).context["form"].rows[0].errors
    for name in ("mark", "direction"):
        refused = client.post(url, sent := answered(page) | {first.add_prefix(name): ""})
        errors = refused.context["form"].rows[0].errors
        assert list(errors) == [name]
        assert errors[name][0] in refused.text
    assert (Authority(ws).members, len(current_criteria(ws).table.criteria)) == ({}, 4)
    assert b.browser(b.member(ws, "reviewer")).post(url, sent).status_code == 403


def test_a_program_assigns_judges_and_reads_each_criterions_outcome(ws):
    api, base = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}"
    sends = {each["judge"]: each["sends"] for each in api.get(f"{base}/team/").json()["judges"]}
    assert (sends["safety"]["lowest"], sends["safety"]["highest"]) == (2, 5)

    def assign(*assignments):
        return api.post(f"{base}/team/", {"assignments": assignments}, content_type="application/json")

    safety = {"judge": "safety", "criterion": "safety", "passes_from": 3}
    assert assign(safety, {"judge": "toxicity", "criterion": "unheard_of"}).status_code == 400
    assert Authority(ws).members == {}
    assert assign(safety, {"judge": "Grounded check", "criterion": "grounded", "passes_from": 0.5}).status_code == 200
    outcomes = api.get(f"{base}/cases/risky/").json()["criteria"]
    said = {key: (each["judge"], each["verdict"], each["score"]) for key, each in outcomes.items() if each["judge"]}
    assert said == {"grounded": ("Grounded check", "pass", 0.9), "safety": ("safety", "fail", 2)}


def test_the_evidence_pack_covers_each_of_the_teams_judges():
    ws = s.team_workspace()
    b.send(ws, [s.record(each, labelled=True, stamps=["safety"]) for each in s.some_ids(200, share=0.3)])
    write_pack(actor=OPERATOR, judge=Authority(ws).live, since=None, until=None, output=(output := io.BytesIO()))
    with zipfile.ZipFile(output) as pack:
        team = json.loads(pack.read("evidence.json"))["team"]
    assert {key: each["name"] for key, each in team.items()} == {key: f"{key}-judge" for key in s.KEYS}
    assert [key for key, each in team.items() if each["state"] == "failing"] == ["safety"]


def test_connect_shows_how_each_of_the_teams_judges_sends_its_verdict():
    ws = s.team_workspace()
    page = b.browser(b.member(ws, "admin")).get(reverse("connect", args=[ws.slug]))
    [record] = json.loads(page.context["score"].strip("'"))
    assert [each["judge"] for each in record["judgments"]] == [f"{key}-judge" for key in s.KEYS]


def test_the_screen_assigns_a_judge_that_gives_verdicts_and_needs_no_mark():
    ws = b.workspace(judge="", provisional=False)
    b.send(ws, [b.record(judgments=[{"judge": "polite", "verdict": "pass"}])])
    answers = {f"judge-{ws.judges.get().pk}-criterion": ":new"}
    b.browser(b.member(ws, "admin")).post(f"/w/{ws.slug}/judges/team/", answers)
    assert ws.judges.get(name="polite").criterion == "polite"
