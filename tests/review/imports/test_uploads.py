import gzip
import random
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from judgegov.base.access.actions import set_roles
from judgegov.base.access.roles import OPERATOR
from judgegov.base.jobs.models import Job
from judgegov.base.jobs.tasks import MOST_CRASHES, take_turn
from review.cases.models import Case
from review.imports import storage, tasks
from review.imports.models import Chunk, Upload
from review.imports.options import ImportOptions
from review.imports.uploads import choose, discard, receive, start
from review.privacy.erasure import erase
from tests import builders as b
from tests.review.imports.commands import jsonl
from tests.review.imports.formats.test_tables import TABLE, workbook

pytestmark = pytest.mark.django_db

FOREIGN = "Ask;Bot said;Grade\nWhere is it?;In Oslo;yes\nWhen?;At nine;no\n"
MAPPING = {"Ask": "input", "Bot said": "answer", "Grade": "verdict"}


@pytest.fixture
def ws():
    return b.workspace()


@pytest.fixture
def admin(ws):
    return b.member(ws, "admin")


def file(content, name="cases.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def queued(admin, ws, content, *, name="cases.jsonl", dry_run=False, **choices):
    which = {"actor": admin, "workspace": ws}
    upload = receive(**which, files=[file(content, name)])
    choose(**which, upload_id=upload.pk, choices=ImportOptions(**choices))
    return start(**which, upload_id=upload.pk, dry_run=dry_run)


def worked_on(upload):
    upload.refresh_from_db()
    take_turn(upload.job_id)
    upload.refresh_from_db()
    return upload


def test_a_program_maps_checks_and_imports_a_file_and_the_mapping_is_remembered(ws, admin):
    client, root = b.api(admin), f"/api/v1/workspaces/{ws.slug}/uploads/"
    upload = client.post(root, {"files": file(FOREIGN)}).json()
    url, json = f"{root}{upload['id']}/", {"content_type": "application/json"}
    assert [question["field"] for question in upload["preview"]["questions"]] == ["input", "answer"]
    assert client.post(f"{url}start/", {}, **json).status_code == 400
    assert client.patch(url, {"mapping": MAPPING}, **json).json()["preview"]["questions"][0]["field"] == "judge"
    assert client.patch(url, {"judge": "live"}, **json).json()["preview"]["cases"][0]["answer"] == "In Oslo"
    for dry_run, state, cases in ((True, "draft", 0), (False, "imported", 2)):
        assert client.post(f"{url}start/", {"dry_run": dry_run}, **json).json()["state"] == "queued"
        take_turn(Upload.objects.get().job_id)
        found = client.get(url).json()
        assert (found["state"], found["result"]["new_cases"], Case.objects.count()) == (state, 2, cases)
    assert not Chunk.objects.exists()
    assert client.post(root, {"files": file(FOREIGN)}).json()["preview"]["mapping"] == MAPPING


@pytest.mark.parametrize(("columns", "person", "grader"), [("", "", ""), (",rater", ",expert", ",gpt-4o")])
def test_that_one_files_labels_were_a_persons_says_nothing_of_the_next(ws, admin, columns, person, grader):
    client, root = b.api(admin), f"/api/v1/workspaces/{ws.slug}/uploads/"
    first, second = (file(f"input,answer,label{columns}\nQ,A,pass{by}\n".encode()) for by in (person, grader))
    url, json = f"{root}{client.post(root, {'files': first}).json()['id']}/", {"content_type": "application/json"}
    client.patch(url, {"mapping": {"label": "label"}}, **json)
    assert client.post(f"{url}start/", {}, **json).json()["state"] == "queued"
    questions = client.post(root, {"files": second}).json()["preview"]["questions"]
    assert [question["field"] for question in questions] == ["label"]


@pytest.mark.parametrize(("year", "ends"), [(2999, [2999]), (2001, [])])
def test_rights_attested_on_the_page_end_on_their_last_day(ws, admin, year, ends):
    upload = receive(actor=admin, workspace=ws, files=[file(jsonl(b.record()), "cases.jsonl")])
    fields = {"rights": "gold", "basis": "Licence", "rights_until": f"{year}-06-30", "step": "import"}
    b.browser(admin).post(f"/w/{ws.slug}/import/{upload.pk}/", fields)
    assert ("has passed" in str(worked_on(upload).problems)) == (not ends)
    assert [case.gold_right.expires_at.year for case in Case.objects.all()] == ends


def test_every_problem_is_listed_by_row_and_nothing_is_stored(ws, admin):
    records = [b.record(impact="huge") if line % 150 == 0 else b.record() for line in range(1, 460)]
    upload = worked_on(queued(admin, ws, jsonl(*records)))
    assert [problem["location"] for problem in upload.problems] == [
        f"cases.jsonl line {line}" for line in (150, 300, 450)
    ]
    assert (upload.state, Case.objects.count()) == ("draft", 0)
    assert "cases.jsonl line 450" in b.browser(admin).get(f"/w/{ws.slug}/import/{upload.pk}/").text


@pytest.mark.parametrize(
    "content", [workbook(TABLE), gzip.compress(jsonl(b.record("007"), b.record("008")).encode())], ids=["xlsx", "gzip"]
)
def test_a_file_of_many_chunks_reads_as_from_disk(monkeypatch, ws, admin, content):
    monkeypatch.setattr(storage, "CHUNK_BYTES", 100)
    assert worked_on(queued(admin, ws, content, name="cases")).state == "imported"
    assert sorted(Case.objects.values_list("external_id", flat=True)) == ["007", "008"]


def test_a_run_that_died_is_taken_up_again_but_not_for_ever(ws, admin):
    first, second = (queued(admin, ws, jsonl(b.record())) for _ in range(2))
    Job.objects.filter(upload=first).update(state="running", crashes=1)
    Job.objects.filter(upload=second).update(state="running", crashes=MOST_CRASHES)
    assert (worked_on(first).state, worked_on(second).state, Case.objects.count()) == ("imported", "draft", 1)
    assert "broke off" in second.problems[0]["message"]


def test_the_worker_has_no_more_authority_than_the_uploader(ws, admin):
    b.member(ws, "admin")
    upload = queued(admin, ws, jsonl(b.record()))
    set_roles(actor=OPERATOR, workspace=ws, user=admin.user, roles=["reviewer"])
    assert (worked_on(upload).state, Case.objects.count()) == ("draft", 0)


def test_an_upload_discarded_while_it_runs_stores_nothing(monkeypatch, ws, admin):
    upload, open_upload = queued(admin, ws, jsonl(b.record())), tasks.open_upload

    def open_then_discard(upload):
        reading = open_upload(upload)
        discard(actor=admin, workspace=ws, upload_id=upload.pk)
        return reading

    monkeypatch.setattr(tasks, "open_upload", open_then_discard)
    assert (worked_on(upload).state, Case.objects.count()) == ("discarded", 0)


def test_its_progress_has_a_unit(ws, admin):
    upload = queued(admin, ws, "\n" * 2048 + '{"input": "When?", "answer": "At nine"}')
    assert "0 bytes of 2.0 KB" in b.browser(admin).get(f"/w/{ws.slug}/import/{upload.pk}/").text


def test_cancelling_its_job_discards_an_upload(ws, admin):
    upload = queued(admin, ws, jsonl(b.record()))
    b.browser(admin).post(f"/w/{ws.slug}/jobs/{upload.job_id}/")
    assert (worked_on(upload).state, upload.job.state, Chunk.objects.count()) == ("discarded", "cancelled", 0)


def test_an_abandoned_upload_is_deleted(time_machine, ws, admin):
    receive(actor=admin, workspace=ws, files=[file(FOREIGN)])
    tasks.sweep_uploads()
    assert Chunk.objects.exists()
    time_machine.move_to(timezone.now() + timedelta(hours=25))
    tasks.sweep_uploads()
    assert not Chunk.objects.exists()


def test_erasure_reaches_waiting_files_their_names_and_their_problems(ws, admin):
    case_ids = b.send(ws, [b.record("one", answer="MARKER")]).case_ids
    worked_on(queued(admin, ws, jsonl(b.record("one", answer="MARKER", impact="MARKER")), name="MARKER.jsonl"))
    erase(actor=admin, workspace=ws, case_ids=list(case_ids))
    with connection.cursor() as cursor:
        cursor.execute("SELECT upload::text FROM uploads_upload upload")
        assert "marker" not in cursor.fetchone()[0].lower()
    assert not Chunk.objects.exists()


def test_only_its_author_opens_a_waiting_file(ws, admin):
    url = f"/w/{ws.slug}/import/{receive(actor=admin, workspace=ws, files=[file(FOREIGN)]).pk}/"
    people = [admin, b.member(ws, "admin"), b.member(ws, "reviewer"), b.member(b.workspace(), "admin")]
    assert [b.browser(person).get(url).status_code for person in people] == [200, 403, 403, 404]


@pytest.mark.parametrize(
    "content",
    [b"", random.Random(1).randbytes(500), b'{"a\\u0000": "\\ud800"}', b'{"q": "\\ud800", "input": 1}', b"PK\x03\x04"],
    ids=range(5),
)
def test_a_file_that_makes_no_sense_gets_a_page_that_says_so(ws, admin, content):
    page = b.browser(admin).post(f"/w/{ws.slug}/import/", {"files": file(content, "cases")}, follow=True)
    assert "To settle first" in page.text


def test_a_file_of_pairs_in_a_pointwise_workspace_is_told_where_it_belongs(ws, admin):
    pairs = file("input,answer_a,answer_b\nWhich?,This,That\n")
    page = b.browser(admin).post(f"/w/{ws.slug}/import/", {"files": pairs}, follow=True)
    assert "Upload it to a pairwise workspace" in page.text
