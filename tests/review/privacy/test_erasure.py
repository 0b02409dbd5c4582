import json
import logging
import subprocess
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import IntegrityError, connection, transaction
from standardwebhooks import Webhook

from calibration.gold.admission import admit, ensure_set
from calibration.gold.disputes import dispute
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.actions import seal
from judgegov.base.audit.verification import verify
from judgegov.runtime import programs
from judgegov.runtime.backups import back_up
from judgegov.webhooks.actions import add_webhook, send_again
from judgegov.webhooks.models import Message, Topic
from judgegov.webhooks.tasks import deliver
from review.calls.batches import fill_missing
from review.calls.models import CallText
from review.calls.runner import finish
from review.cases.queries import find_case
from review.cases.search.tasks import index_words
from review.criteria.actions import publish
from review.examples.actions import ExampleFromCase, add_case_example
from review.imports.uploads import receive
from review.judges.models import JudgmentText
from review.labels.models import Note, Seat
from review.labels.seats import claim_seat
from review.privacy.clearing import clear
from review.privacy.erasure import erase
from review.privacy.findings import erasable_models
from review.rating.actions import save_draft
from review.rating.assignments import Answer
from review.rating.notes import flag_criteria
from review.routing.queries import status
from tests import builders as b
from tests.judging import called_judge, send_and_judge
from tests.races import at_once
from tests.receiver import receiving
from tests.vendor import Vendor

MARKER = "zqmarker"


def tables_with(text):
    """Searches every column of every table, binary ones included."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT schemaname, tablename FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
        )
        found = set()
        for schema, table in cursor.fetchall():
            query = f'SELECT 1 FROM "{schema}"."{table}" t WHERE t::text ILIKE %s OR t::text LIKE %s LIMIT 1'
            cursor.execute(query, [f"%{text}%", f"%{text.encode().hex()}%"])
            if cursor.fetchone():
                found.add(table)
        return found


def backed_up(path):
    back_up(path)
    pg_restore = programs.client("pg_restore", connection.pg_version // 10_000)
    return subprocess.check_output([pg_restore, "--file=-", path], text=True)


def erase_named(ws, name):
    return erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, name).pk])


@pytest.mark.django_db(transaction=True)
def test_a_marker_in_every_text_field_is_gone_after_erasure_and_the_chain_holds(
    caplog, capfd, settings, tmp_path, tmp_path_factory
):
    caplog.set_level(logging.INFO)
    settings.MEDIA_ROOT = settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    ws = b.workspace(raters=1)
    admin, rater = b.member(ws, "admin", "evaluation_owner"), b.member(ws, "reviewer")
    said = {"reason": f"{MARKER} reason", "evidence": [{"quote": f"{MARKER} source"}]}
    said["claims"] = [{"quote": f"{MARKER} answer", "verdict": "supported", "passage": f"{MARKER} source"}]
    call = {"id": MARKER, "function": {"name": MARKER, "arguments": {"to": f"{MARKER}@example.com"}}}
    record = {
        "id": "one",
        "input": [{"role": "user", "content": f'{MARKER} isn\'t "é"\nquestion from {MARKER}@example.com'}],
        "context": [{"id": MARKER, "title": MARKER, "url": MARKER, "text": f"{MARKER} source"}],
        "answer": [
            {"role": "assistant", "reasoning_content": MARKER, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": MARKER, "content": {"sent": MARKER}},
            {"role": "assistant", "content": f"{MARKER} answer"},
        ],
        "reference": MARKER,
        "metadata": {MARKER: {"note": MARKER}},
        "judgments": [
            {"judge": "live", "verdict": "pass", **said},
            {"judge": "other", "verdict": None, "error": MARKER},
        ],
        "labels": [{"rater": "one", "verdict": "fail", **said}],
    }
    b.send(ws, [record], rights=["gold"])
    case = find_case(ws, "one")
    clear(actor=admin, case=case, redact_findings=True)
    admit(actor=admin, gold_set=ensure_set(actor=admin, workspace=ws, name="set", purpose="stress"))
    add_case_example(actor=admin, case=case, example=ExampleFromCase(criterion="grounding", score=2, why=MARKER))
    publish(actor=admin, workspace=ws)
    with Vendor(
        lambda shown: {"verdict": "pass", "reason": MARKER if MARKER in shown.answers[0] else "Fine"}
    ) as vendor:
        judge = called_judge(ws, vendor, mode="panel")
        send_and_judge(ws, [b.record("bystander")])
        b.drain(ws, [rater], "pass")
        finish(fill_missing(actor=admin, judge=judge, case_ids=[case.pk], purpose="test"))
        vendor.always = (400, {}, {"error": {"message": f"Bad input: {MARKER}"}})
        refusing = called_judge(ws, vendor, "refusing")
        finish(fill_missing(actor=admin, judge=refusing, case_ids=[case.pk], purpose="test"))
    dispute(actor=admin, case=case, reason=MARKER)
    seat = {"actor": rater, "workspace": ws, "seat_id": claim_seat(actor=rater, workspace=ws).pk}
    save_draft(**seat, answer=Answer(reason=MARKER))
    flag_criteria(**seat, reason=MARKER)
    receive(actor=admin, workspace=ws, files=[SimpleUploadedFile(f"{MARKER}.jsonl", json.dumps(record).encode())])
    index_words()
    before = status(ws)
    assert len(tables_with(MARKER)) >= 12
    assert MARKER in CallText.objects.get(case__external_id="bystander").request

    assert erase_named(ws, "one").erased == 1
    assert b.send(ws, [record]).erased == 1
    seal()
    assert tables_with(MARKER) == set()
    dumped = backed_up(tmp_path_factory.mktemp("kept") / "backup")
    assert ("Answer bystander" in dumped, MARKER in dumped) == (True, False)
    assert MARKER not in caplog.text + "".join(capfd.readouterr())
    assert [path for path in tmp_path.rglob("*") if path.is_file() and MARKER in path.read_text()] == []
    assert "Answer bystander" in json.dumps(json.loads(CallText.objects.get().request))
    assert (status(ws), verify().problems) == (before, [])


@pytest.mark.django_db
def test_erasure_leaves_an_open_case_pending_and_replaces_an_id_that_is_personal():
    ws = b.workspace()
    b.send(ws, [b.record("a@example.com", hard_types=["leap"])])
    erase_named(ws, "a@example.com")
    assert (status(ws)["pending"], Seat.objects.filter(state="open").count()) == (1, 0)
    assert tables_with("a@example.com") == set()


@pytest.mark.django_db
def test_every_erasable_table_refuses_text_for_an_erased_case():
    with connection.cursor() as cursor:
        cursor.execute("SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname LIKE '%not_erased%'")
        assert {table for (table,) in cursor.fetchall()} == {model._meta.db_table for model in erasable_models()}
    ws = b.workspace()
    b.send(ws, [b.record("one")])
    case = find_case(ws, "one")
    erase_named(ws, "one")
    with pytest.raises(IntegrityError), transaction.atomic():
        JudgmentText.stored.create(judgment=case.judgments.get(), case=case, reason="Late")


@pytest.mark.django_db(transaction=True)
def test_a_reply_or_note_that_races_with_erasure_does_not_survive_it():
    ws = b.workspace(judge="")
    author = b.member(ws, "reviewer").user

    def erase_then_reply(shown):
        at_once(lambda: erase_named(ws, "late"))
        return {"verdict": "pass", "reason": MARKER}

    with Vendor(erase_then_reply) as vendor:
        called_judge(ws, vendor, mode="live")
        send_and_judge(ws, [b.record("late", answer=MARKER)])
    assert (len(vendor.requests), status(ws)["pending"]) == (1, 1)

    for case_id in b.send(ws, [b.record() for _ in range(5)]).case_ids:
        note = Note(workspace=ws, case_id=case_id, author=author, kind="skip", text=MARKER)
        erased, _ = at_once(lambda case_id=case_id: erase(actor=OPERATOR, workspace=ws, case_ids=[case_id]), note.save)
        assert erased.erased == 1
    assert tables_with(MARKER) == set()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("first_release", [False, True])
def test_an_erased_id_is_in_no_table_or_backup_and_is_not_posted_again(tmp_path, first_release):
    ws, person = b.workspace(raters=1), "zq.person@example.com"
    admin, records = b.member(ws, "admin"), [b.record(person, domain=person, impact="high"), b.record("kept")]
    with receiving() as receiver:
        hook = add_webhook(actor=admin, workspace=ws, url=receiver.url, topics=Topic.values)
        b.send(ws, records, rights=["gold"])
        b.drain(ws, [b.member(ws, "reviewer")], "pass")
        clear(actor=admin, case=find_case(ws, person), redact_findings=True)
        admit(actor=admin, gold_set=ensure_set(actor=admin, workspace=ws, name="set", purpose="stress"))
        index_words()
        seal()
        deliver()
        sent = {request.headers["webhook-id"]: request.body.decode() for request in receiver.requests}
        assert person in str(sent)

        erase_named(ws, person)
        assert b.send(ws, records).erased == 1
        if first_release:  # It stored each message as it was sent.
            for uid, body in sent.items():
                Message.objects.filter(uid=uid).update(body=body, case_ids=[])
            import_module("judgegov.webhooks.migrations.0002_cases_by_number").take_ids_out(apps, None)
        receiver.requests.clear()
        for message in Message.objects.all():
            send_again(actor=admin, webhook=hook, message_id=message.pk)
        deliver()
    again = [Webhook(hook.secret).verify(request.body, request.headers) for request in receiver.requests]
    assert sorted(case["id"][:6] for each in again for case in each["data"].get("cases", [])) == ["erased", "kept"]
    assert tables_with("zq.person") == set()
    dumped = backed_up(tmp_path / "backup")
    assert ("Answer kept" in dumped, "zq.person" in dumped) == (True, False)
