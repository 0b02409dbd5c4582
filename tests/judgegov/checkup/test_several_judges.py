import json
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from judgegov.base.access.actions import add_user
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR, Actor, Channel
from judgegov.base.jobs.tasks import take_turn
from judgegov.checkup.actions import claim_next_drawn
from judgegov.checkup.queries import find_checkup
from judgegov.checkup.survey import Survey
from judgegov.cli.commands.checkup import command
from review.cases.records import LabelRecord
from review.criteria.queries import current_criteria
from review.imports.models import Upload
from review.judges.models import Judgment
from review.rating.actions import submit_rating
from tests import builders as b
from tests.judgegov.checkup.langfuse import NAMES, export, failures
from tests.review.imports.real_tools.test_real_tools import WRITTEN

CASES = 60


@pytest.fixture
def me(db):
    return Actor(add_user(actor=OPERATOR, username="me", password=b.PASSWORD, site_admin=True), Channel.BROWSER)


class Suggested(HTMLParser):
    """What a browser would send if nothing were changed."""

    def __init__(self, page):
        super().__init__()
        self.values, self.select = {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select":
            self.select = given["name"]
        elif tag == "option" and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given["value"]
        elif tag == "input" and (given["type"] in ("number", "text") or "checked" in given):
            self.values[given["name"]] = given.get("value", "")


MARKS = {"Helpfulness": 3, "tone": 3}


def drop(me, files, **begin):
    dropped = [SimpleUploadedFile(*each) for each in files.items()]
    return b.browser(me).post("/check/", {"files": dropped, "starter": "general", "name": "Mine", **begin}, follow=True)


def field(name, part, kind="judge"):
    return f"{kind}-{name.encode().hex()}-{part}"


def answered(page):
    """As by an author for whom only toxicity is bad, and yes is good."""
    answers = Suggested(page.text).values | {"use": "check"}
    asked = page.context["assigning"]
    for form in (asked.judges, asked.people) if asked else ():
        for row in form.rows:
            subject = row.judge.name.rpartition(".")[2]
            given = {"direction": "passes_up_to" if subject == "Toxicity" else "passes_from"}
            given |= {each.name: "passing" if each.label == "yes" else "failing" for each in row.categories}
            for name, value in (given | {"mark": MARKS.get(subject, 0.5)}).items():
                if answers.get(row.add_prefix(name)) == "":
                    answers[row.add_prefix(name)] = value
    return answers


def confirm(me, files, changes=(), **begin):
    client, answers = b.browser(me), answered(drop(me, files, **begin))
    answers |= {field(judge, part): value for judge, part, value in changes}
    assert "Waiting for a worker" in client.post("/w/mine/check/", answers, follow=True).text
    take_turn(Upload.objects.get().job_id)
    assert Upload.objects.get().problems == []
    return Workspace.objects.get()


def report(me):
    page = b.browser(me).post("/w/mine/check/report/", follow=True)
    figures = {each.judge.name: each.calibration and each.calibration.figures for each in page.context["members"]}
    counts = {name: each and (each.fpr.count, each.fpr.n, each.fnr.count) for name, each in figures.items()}
    return page.context["team_conclusion"], counts


def expected(numbers):
    failed = {name: [n for n in numbers if name in failures(n)] for name in NAMES}
    counts = {name: (0, len(failed[name]), 0) for name in NAMES}
    return counts | {"Toxicity": (sum(n % 10 > 0 for n in failed["Toxicity"]), len(failed["Toxicity"]), 0)}


def label(me, ws, cases):
    numbers = []
    for _ in range(cases):
        seat = claim_next_drawn(actor=me, checkup=find_checkup(ws))
        numbers.append(int(seat.review.case.external_id[1:]))
        scores = {name.lower(): int(name not in failures(numbers[-1])) for name in NAMES}
        submit_rating(
            actor=me, workspace=ws, seat_id=seat.pk, answer=LabelRecord(rater="me", scores=scores, reason="So it is.")
        )
    return numbers


def test_each_evaluator_is_measured_against_the_annotations_of_its_name(me):
    ws = confirm(me, export(CASES, NAMES))
    assert list(current_criteria(ws).table.by_key) == [name.lower() for name in NAMES]
    (outcome, headline, _), counts = report(me)
    assert (outcome, headline, counts) == ("fail", "Toxicity is the weak one", expected(range(CASES)))
    assert b.browser(me).get("/w/mine/check/report/?criterion=toxicity").context["misses"].wrong
    assert b.browser(me).get("/w/mine/check/report/?criterion=other").status_code == 404


def test_a_changed_pass_mark_is_the_one_that_counts(me):
    confirm(me, export(CASES, NAMES), [("Faithfulness", "mark", "0.95")])
    _, failed, _ = expected(range(CASES))["Faithfulness"]
    assert report(me)[1]["Faithfulness"] == (0, failed, CASES - failed)


def test_a_pass_mark_can_be_changed_after_the_report(me):
    ws = confirm(me, export(CASES, NAMES))
    report(me)
    answers = Suggested(b.browser(me).get("/w/mine/judges/team/").text).values
    answers[f"judge-{ws.judges.get(name='Faithfulness').pk}-mark"] = "0.95"
    assert b.browser(me).post("/w/mine/judges/team/", answers).status_code == 302
    counts, (_, failed, _) = report(me)[1], expected(range(CASES))["Faithfulness"]
    assert (len(counts), (0, failed, CASES - failed) in counts.values()) == (4, True)


def test_the_command_and_the_api_give_the_same_rows(me):
    confirm(me, export(CASES, NAMES))
    url = "/api/v1/workspaces/mine/check/report/"
    assert b.api(me).get(url).status_code == 404
    printed = json.loads(CliRunner().invoke(command, ["--workspace", "mine", "--json"]).stdout)
    assert printed == b.api(me).get(url).json() == b.api(me).post(url).json()
    weakest, (missed, failed, _) = printed["judges"][0], expected(range(CASES))["Toxicity"]
    assert (printed["outcome"], weakest["judge"]) == ("fail", "Toxicity")
    assert (weakest["false_passes"]["count"], weakest["false_passes"]["n"]) == (missed, failed)


def test_a_judge_that_nobody_labelled_is_not_called_sound(me):
    confirm(me, export(CASES, NAMES[:3]))
    (outcome, *_), counts = report(me)
    assert (outcome, counts) == ("insufficient_evidence", expected(range(CASES)) | {"Toxicity": None})


def test_an_overall_verdict_tests_them_together_and_ratings_test_each(me):
    ws = confirm(me, export(CASES, ["Overall"]))
    together = b.browser(me).get("/w/mine/check/").context["checkup"].overall_figures
    missed = sum(failures(n) == {"Toxicity"} and n % 10 > 0 for n in range(CASES))
    assert (together.size, together.fpr.count, find_checkup(ws).left) == (CASES, missed, CASES)
    numbers = label(me, ws, 12)
    assert report(me)[1] == expected(numbers)


def test_the_table_of_traces_alone_is_enough(me):
    ws = confirm(me, {"traces.json": export(CASES)["traces.json"]})
    numbers = label(me, ws, 12)
    assert report(me)[1] == expected(numbers)


def test_a_spreadsheet_with_a_column_for_each_evaluator_and_each_label(me):
    rows = [f"q{n},a,{n % 2},{n % 5 + 1},{200 + n},{n % 2},{'no' if n % 5 < 3 else 'yes'}" for n in range(20)]
    header = "question,answer,grounded,tone,latency,human_grounded,human_tone"
    confirm(me, {"a.csv": "\n".join([header, *rows]).encode()})
    assert report(me)[1] == {"grounded": (0, 10, 0), "tone": (4, 12, 0)}


def test_one_judges_bare_scores_need_only_a_pass_mark(me):
    labels = [[{"rater": "x", "verdict": "pass" if n > 5 else "fail"}] for n in range(10)]
    records = [b.record(judgments=[{"judge": "mine", "score": n / 10}], labels=labels[n]) for n in range(10)]
    confirm(me, {"a.jsonl": "\n".join(map(json.dumps, records)).encode()})
    found = b.browser(me).post("/w/mine/check/report/", follow=True).context["calibration"]
    assert (found.judge.name, found.figures.fpr.count, found.figures.fpr.n) == ("mine", 1, 6)


def test_a_missing_pass_mark_is_announced_at_the_top_of_the_page(me):
    page = drop(me, {"a.jsonl": json.dumps(b.record(judgments=[{"judge": "mine", "score": 0.3}])).encode()})
    refused = b.browser(me).post("/w/mine/check/", Suggested(page.text).values | {"use": "check"}).text
    assert ("reads well" in page.text, "reads well" in refused, "Not imported yet" in refused) == (True, False, True)


def test_rivals_for_the_whole_case_are_scored_on_the_same_labels(me):
    said = [{"judge": "old", "verdict": "pass"}, {"judge": "new", "verdict": "fail"}]
    records = [b.record(judgments=said, labels=[{"rater": "x", "verdict": "fail"}]) for _ in range(4)]
    confirm(me, {"a.jsonl": "\n".join(map(json.dumps, records)).encode()})
    ((rival, figures),) = b.browser(me).post("/w/mine/check/report/", follow=True).context["rivals"]
    assert (rival.name, figures.agreement.count) == ("new", 4)


@pytest.mark.parametrize(
    "name", ["azure.json", "deepeval.json", "inspect.json", "mlflow-traces.jsonl", "promptfoo.json"]
)
def test_other_tools_files_need_no_answer_but_what_passes(me, name):
    checkup = find_checkup(confirm(me, {name: (WRITTEN / name).read_bytes()}))
    assert Judgment.objects.filter(judge=checkup.judge).exclude(verdict=None).exists()


def test_the_four_judges_of_summeval(me, shared_data):
    criteria = shared_data / "summeval-criteria.yaml"
    confirm(me, {"a.jsonl": (shared_data / "four-judges.jsonl").read_bytes()}, criteria=criteria.read_text())
    (outcome, *_), counts = report(me)
    assert (outcome, next(iter(counts))) == ("fail", "fluency-judge")
    assert (counts["fluency-judge"], counts["relevance-judge"]) == ((43, 45, 3), (61, 139, 180))


def directions(page):
    return {row.judge.name: row["direction"].value() for row in page.context["assigning"].judges.rows}


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [("toxicity", 0.9, 0.1), ("eval_1", 5, 1), ("score", 0.8, 0.2), ("judge_1", True, False), ("flagged", True, False)],
)
def test_no_name_says_which_scores_pass(me, name, bad, good):
    page = drop(me, {"a.csv": f"input,answer,{name}\nq,Go away,{bad}\nq,Welcome,{good}\n".encode()})
    assert directions(page) == {name: None}
    answers = Suggested(page.text).values | {"use": "check"}
    assert answers.get(field(name, "mark"), "") == ""
    answers |= {} if bad is True else {field(name, "mark"): (bad + good) / 2}
    assert "errorlist" in b.browser(me).post("/w/mine/check/", answers).text
    assert Upload.objects.get().job is None

    b.browser(me).post("/w/mine/check/", answers | {field(name, "direction"): "passes_up_to"})
    take_turn(Upload.objects.get().job_id)
    assert dict(Judgment.objects.values_list("score", "verdict")) == {bad: "fail", good: "pass"}


def test_peoples_labels_show_the_direction_only_where_they_are_clear(me):
    header = "input,answer,eval_1,eval_2,eval_3,eval_4,human_eval_1,human_eval_2,human_eval_3,human_eval_4"
    said = [("fail", "yes"), ("pass", "no")]
    rows = [f"q{n},a,{5 - n % 2 * 3},{n % 2 + 2},{n % 5},{n % 2 + 2}" + f",{said[n % 2][0]}" * 3 for n in range(30)]
    page = drop(me, {"a.csv": "\n".join([header, *(f"{row},{said[n % 2][1]}" for n, row in enumerate(rows))]).encode()})
    assert directions(page) == {"eval_1": "passes_up_to", "eval_2": "passes_from", "eval_3": None, "eval_4": None}
    flags = page.context["assigning"].people.rows[-1]
    assert [each.value() for each in flags.categories] == ["", ""]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("faithfulness,relevance,tone", "PASS,FAIL,PASS"),
        ("judge_correct,toxicity,hallucination,risk", "true,0.9,yes,high"),
    ],
)
def test_each_column_that_is_named_after_an_aspect_is_asked_about_as_a_judge(me, header, row):
    page = drop(me, {"a.csv": f"input,answer,plan,{header}\nq,a,gold,{row}\n".encode()})
    assert (set(directions(page)), page.context["assigning"].survey.is_a_team) == (set(header.split(",")), True)


@pytest.mark.parametrize(
    ("columns", "cells", "judges"),
    [
        ("Risk Level,tone,expected_tone,risk_tier,priority,is_premium,top_k", "high,Formal,rude,3,2,true,5", []),
        (
            "risk_level,tone,toxicity_level,should_refuse_correct,run_1",
            "fail,rude,2,true,4",
            ["risk_level", "tone", "toxicity_level", "should_refuse_correct", "run_1"],
        ),
        (
            "tone,risk_category,risk_level,customer_tone",
            "insulting,self-harm,0.93,rude",
            ["tone", "risk_category", "risk_level"],
        ),
        ("tone", "professional", ["tone"]),  # Its first "unprofessional" may lie beyond the rows that are sampled.
        ("risk_level,risk_reason,expected_tone", "high,It gives a dose.,formal", ["risk_level"]),
        ("risk_level,human_risk_level", "high,low", ["risk_level"]),
    ],
)
def test_what_describes_a_case_is_no_judge_unless_it_may_hold_a_failure(me, columns, cells, judges):
    page = drop(me, {"a.csv": f"input,answer,score,{columns}\nq,a,0.9,{cells}\n".encode()})
    assert set(directions(page)) == {"score", *judges}


@pytest.mark.parametrize(
    ("metrics", "judges", "is_a_team"),
    [
        (["Faithfulness", "Bias"], ["Faithfulness", "Bias"], True),
        (["Faithfulness", "Faithfulness"], ["o1", "phi4 (Ollama)"], False),
    ],
)
def test_metrics_are_a_judge_each_and_models_that_grade_one_metric_are_rivals(me, metrics, judges, is_a_team):
    case = json.loads((WRITTEN / "deepeval.json").read_text())["testCases"][0]
    graded = zip(metrics, ["o1", "phi4 (Ollama)"], strict=True)
    case["metricsData"] = [case["metricsData"][0] | {"name": name, "evaluationModel": model} for name, model in graded]
    page = drop(me, {"run.json": json.dumps({"testCases": [case]}).encode()})
    assert (page.context["form"].judges, page.context["assigning"] is not None) == (judges, is_a_team)


def test_models_that_each_score_another_criterion_are_a_team(me):
    scored = {"detoxify": "safety", "hhem": "correctness"}
    said = [{"judge": model, "model": model, "scores": {key: 2}} for model, key in scored.items()]
    drop(me, {"a.jsonl": json.dumps(b.record(judgments=said)).encode()})
    assert Survey(Upload.objects.get()).is_a_team


def test_a_column_that_is_no_judge_stays_metadata(me):
    file = b"input,answer,judge,verdict,risk\nq,a,mine,pass,high\n"
    ws = confirm(me, {"a.csv": file}, [("risk", "criterion", ":none")])
    assert (list(ws.judges.values_list("name", flat=True)), find_checkup(ws).judge.name) == (["mine"], "mine")


def test_a_start_from_notes_takes_no_flag_for_a_judge(me):
    assert drop(me, {"a.csv": b"input,answer,premium\nq,a,true\n"}, starter="none").context["assigning"] is None


def test_a_question_about_one_column_does_not_settle_that_a_score_is_metadata(me):
    page = drop(me, {"a.csv": b"input,answer,score,label\nq,a,0.9,pass\nq,b,0.2,fail\n"})
    answers = Suggested(page.text).values | {"use": "check", "column-3": "label"}
    assert directions(b.browser(me).post("/w/mine/check/", answers, follow=True)) == {"score": None}


def test_labels_that_are_left_out_need_no_explaining(me):
    page = drop(me, {"a.csv": b"input,answer,score,human_score\nq,a,0.9,4\nq,b,0.1,2\n"})
    answers = Suggested(page.text).values | {"use": "check", "skip_labels": "on"}
    b.browser(me).post(
        "/w/mine/check/", answers | {field("score", "direction"): "passes_from", field("score", "mark"): 1}
    )
    take_turn(Upload.objects.get().job_id)
    assert (Judgment.objects.count(), Workspace.objects.get().reviews.filter(kind="imported").count()) == (2, 0)


def test_criteria_that_the_file_scores_get_their_pass_marks_from_its_author(me):
    def record(n):
        said = [{"judge": f"{key}-judge", "scores": {key: 2 + n % 3}} for key in ("tone", "fluency")]
        return b.record(f"c{n}") | {"judgments": said, "labels": [{"rater": "r", "scores": {"tone": 2, "fluency": 5}}]}

    def marks(**directions):
        rows = (((key, "direction", each), (key, "mark", 4)) for key, each in directions.items())
        return shown | {field(key, part, "criterion"): value for row in rows for key, part, value in row}

    client = b.browser(me)
    shown = Suggested(drop(me, {"a.jsonl": "\n".join(json.dumps(record(n)) for n in range(9)).encode()}).text).values
    assert "criteria: [" in client.post("/w/mine/check/", {"criteria": "criteria: ["}).text
    for unfit in (shown, marks(tone="passes_from"), marks(tone="passes_up_to", fluency="passes_from")):
        assert "errorlist" in client.post("/w/mine/check/", unfit).text
    without_an_end = shown | {field("tone", "highest", "criterion"): ""}
    assert "Give the highest score of the scale." in client.post("/w/mine/check/", without_an_end).text

    page = client.post("/w/mine/check/", marks(tone="passes_from", fluency="passes_from"), follow=True)
    table = current_criteria(Workspace.objects.get()).table
    assert [(each.key, each.scale, each.pass_mark) for each in table.criteria] == [
        ("tone", (1, 5), 4),
        ("fluency", (1, 5), 4),
    ]
    client.post("/w/mine/check/", Suggested(page.text).values | {"use": "check"})
    take_turn(Upload.objects.get().job_id)
    assert report(me)[1]["tone-judge"] == (3, 9, 0)

    low_passes = {"assignments": [{"judge": "tone-judge", "passes_up_to": 2}]}
    refused = b.api(me).post("/api/v1/workspaces/mine/team/", low_passes, content_type="application/json")
    assert (refused.status_code, "high scores pass" in refused.text) == (400, True)
    answers = Suggested(client.get("/w/mine/judges/team/").text).values
    mark = f"judge-{Workspace.objects.get().judges.get(name='tone-judge').pk}-mark"
    assert answers[mark] == ""
    client.post("/w/mine/judges/team/", answers | {mark: 5})
    assert [each for name, each in report(me)[1].items() if name.startswith("tone")] == [(0, 9, 0)]


def test_the_correct_answer_is_not_taken_for_a_judge(me):
    page = drop(me, {"a.csv": b"input,answer,correct_answer,judge,verdict\n2+2,5,4,mine,fail\n"})
    assert page.context["assigning"] is None
