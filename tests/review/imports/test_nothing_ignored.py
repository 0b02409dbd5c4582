import io

import pytest
import xlsxwriter

from judgegov.base.jobs.tasks import take_turn
from review.cases.models import Case, CaseText
from review.imports import actions, checking
from review.imports.models import Upload
from review.imports.options import BadRecords
from review.judges.models import Judgment
from review.privacy.erasure import erase
from tests import builders as b
from tests.review.imports.commands import jsonl, run_import
from tests.review.imports.formats import tool_samples as samples
from tests.review.imports.formats.helpers import records_in, source
from tests.review.imports.test_uploads import file, queued, worked_on

pytestmark = pytest.mark.django_db
JSON = {"content_type": "application/json"}


@pytest.fixture
def ws():
    return b.workspace()


@pytest.fixture
def admin(ws):
    return b.member(ws, "admin", "evaluation_owner")


def test_a_record_without_text_adds_to_its_case(ws):
    b.send(ws, [b.record("c", metadata={"app": "web", "user": "1"})])
    second = {"judge": "second", "verdict": "fail", "evidence": ["Answer c"]}
    added = {
        "id": "c",
        "judgments": [second],
        "labels": [{"rater": "r", "verdict": "fail"}],
        "metadata": {"app": "ios"},
    }
    first, again = b.send(ws, [added]), b.send(ws, [added])
    assert (first.new_judgments, first.new_labels, first.updated_cases) == (1, 1, 1)
    assert (again.new_judgments, again.new_labels, again.updated_cases) == (0, 0, 0)
    assert (b.decision(ws, "c"), CaseText.stored.get().metadata) == (("fail", "people"), {"app": "ios", "user": "1"})
    assert Judgment.objects.get(judge__name="second").evidence_found


def test_an_addition_needs_its_case_in_the_workspace_or_the_import(ws):
    added = {"id": "c", "metadata": {"app": "ios"}}
    with pytest.raises(BadRecords, match="is no case here"):
        b.send(ws, [added])
    b.send(ws, [added, b.record("c")])
    b.send(ws, [b.record("c", metadata={"user": "1"})])
    assert (b.decision(ws, "c"), CaseText.stored.get().metadata) == (("pass", "judge"), {"app": "ios", "user": "1"})
    run_import(ws, "-", input="id,rater,label\nc,r,fail\n")
    assert b.decision(ws, "c") == ("fail", "people")


def test_what_was_changed_or_looks_wrong_is_noted(ws):
    told = run_import(
        ws, "-", input=jsonl(b.record("1.23457E+18", answer="a\x00b"), b.record(retain_until="2020-01-01"))
    )
    assert all(note in told.stderr for note in ("U+FFFD: 1", "your own: 1", "past their retention: 1"))
    assert CaseText.objects.get().answer_a == "a\ufffdb"


def test_a_post_says_when_its_cases_are_past_retention_and_keeps_long_ids(ws, admin):
    records = [b.record(10**30, retain_until="2020-01-01")]
    answer = b.api(admin).post(f"/api/v1/workspaces/{ws.slug}/cases/", records, **JSON).json()
    assert (answer["cases"][0]["id"], "past their retention" in answer["notes"][0]) == (str(10**30), True)


def test_an_import_names_only_so_many_new_judges(ws):
    judgments = [{"judge": f"j{number}", "verdict": "pass"} for number in range(checking.MAX_NEW_JUDGES + 1)]
    with pytest.raises(BadRecords, match="at most 50 new judges"):
        b.send(ws, [b.record(judgments=judgments)])


@pytest.mark.parametrize(
    ("method", "route", "body", "named"),
    [
        ("get", "cases/?meta.release=A", None, "meta.release"),
        ("get", "cases/?outcom=pass", None, "did you mean outcome?"),
        ("get", "status/?limit=1", None, "it takes none"),
        ("post", "cases/?dry_run=true", [], "dry_run"),
        ("post", "routing/again/", {"everything": True}, "everything"),
        ("post", "routing/wider-sample/", {"probability": 1, "since": "x"}, "since"),
        ("post", "webhooks/", {"url": "https://example.com/", "colour": "red"}, "colour"),
    ],
)
def test_the_api_refuses_what_it_does_not_know_by_name(ws, admin, method, route, body, named):
    answer = getattr(b.api(admin), method)(f"/api/v1/workspaces/{ws.slug}/{route}", body, **JSON)
    assert (answer.status_code, named in answer.json()["error"]["message"]) == (400, True)


def test_an_export_that_leaves_every_case_out_says_why(ws, admin):
    url = f"/api/v1/workspaces/{ws.slug}/export/"
    assert b.api(admin).get(url).status_code == 200
    b.send(ws, [b.record()])
    answer = b.api(admin).get(url)
    assert (answer.status_code, "no_rights: 1" in answer.json()["error"]["message"]) == (409, True)


def test_an_upload_is_imported_only_once_routed_even_if_the_worker_dies_between(monkeypatch, ws, admin):
    def die(*arguments):
        raise SystemExit

    other = b.send(ws, [b.record()]).case_ids
    upload = queued(admin, ws, jsonl(b.record("c")))
    with monkeypatch.context() as patch:
        patch.setattr(actions, "route_due", die)
        with pytest.raises(SystemExit):
            take_turn(upload.job_id)
    erase(actor=admin, workspace=ws, case_ids=list(other))
    assert (Upload.objects.get().state, b.decision(ws, "c")) == ("running", None)
    assert (worked_on(upload).state, b.decision(ws, "c")) == ("imported", ("pass", "judge"))


def test_a_mended_upload_keeps_its_judge_rights_and_basis(ws, admin):
    choices = {"judge": "live", "rights": ["gold"], "basis": "Terms"}
    worked_on(queued(admin, ws, "input,answer,verdict\nq,a,maybe\n", name="first.csv", **choices))
    for content, kept in (("input,answer,verdict\nq,a,pass\n", choices), ("input,answer\nq,a\n", {})):
        b.browser(admin).post(f"/w/{ws.slug}/import/", {"files": file(content, f"{len(kept)}.csv")})
        found = Upload.objects.latest("pk").choices
        assert {name: found[name] for name in found.keys() - {"mapping"}} == kept


def test_the_page_asks_without_flags_and_offers_a_pass_mark(ws, admin):
    scores = [{"name": "quality", "source": "API", "value": 0.2, "dataType": "NUMERIC"}]
    content = jsonl(samples.LANGFUSE_TRACE | {"scores": scores})
    page = b.browser(admin).post(f"/w/{ws.slug}/import/", {"files": file(content, "t.jsonl")}, follow=True).text
    assert ("say what it means" in page, "verdict_from:0.5" in page, "--map" in page) == (True, True, False)
    assert not Case.objects.exists()


def test_formatted_cells_at_the_edge_of_a_sheet_are_passed_over():
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.write_row(0, 0, ["input", "answer"])
        sheet.write_row(1, 0, ["q", "a"])
        for row in (0, 1, 500):
            sheet.write_blank(row, 16_383, None, bold)
    assert [record["answer"] for record in records_in(source("edge.xlsx", saved.getvalue()))] == ["a"]
