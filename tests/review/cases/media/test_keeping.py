import base64
import json
from datetime import timedelta
from importlib import import_module

import pytest
import time_machine
from click.testing import CliRunner
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.digests import digest_of
from judgegov.cli.commands import originals
from review.cases.media.models import StoredMedium
from review.cases.models import CaseText
from review.cases.queries import find_case
from review.imports.options import BadRecords
from review.judges.models import Judgment
from review.labels.seats import claim_seat
from review.privacy.clearing import clear
from review.privacy.erasure import erase, erase_expired
from review.privacy.models import Clearance
from review.privacy.policy import ScanPolicy
from review.privacy.release import release
from review.privacy.retention import place_hold
from review.privacy.selection import Selection
from tests import builders as b
from tests import files as f
from tests.review.imports.commands import exported, run_export, run_import
from tests.review.privacy.test_erasure import backed_up

pytestmark = pytest.mark.django_db
RED, BLUE, HANDBOOK = f.image("red"), f.image("blue"), f.pdf("Welcome.", "Returns take 30 days.")
EVERY_RIGHT = ["gold", "export", "external"]


def causes(ws, name):
    pk = find_case(ws, name).pk
    return {release(ws, [pk], purpose)[pk].cause for purpose in EVERY_RIGHT}


def everywhere():
    said = [
        f.part(RED),
        {"type": "input_audio", "input_audio": {"data": f.encoded(f.sound()), "format": "wav"}},
        {"type": "file", "file": {"filename": "handbook.pdf", "file_data": f.url(HANDBOOK)}},
    ]
    result = {"role": "tool", "content": json.dumps({"screenshot": f.encoded(BLUE), "also": f.url(RED)})}
    answer = [result, {"role": "assistant", "content": f"Here: ![chart]({f.url(BLUE)})"}]
    return {"id": "c", "input": f.asking(*said), "context": [{"file": f.url(HANDBOOK)}], "answer": answer}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
def test_files_are_kept_once_outside_the_text_and_an_export_imports_again_with_every_byte_equal(suffix, tmp_path):
    ws, other, sent = b.workspace(), b.workspace(), everywhere()
    b.send(ws, [sent, sent | {"id": "twin"}], public="Made up")
    assert sorted(StoredMedium.objects.values_list("kind", flat=True)) == ["audio", "image", "image", "pdf"]
    assert len(str(CaseText.objects.first().content)) < 1500

    run_export(ws, "--output", file := tmp_path / f"out.{suffix}")
    assert [run_import(each, file, "--public", "Made up").exit_code for each in (other, ws)] == [0, 0]
    assert [{name: each[name] for name in sent} for each in exported(other)] == [sent, sent | {"id": "twin"}]


def test_a_record_may_be_larger_with_its_files_than_without():
    ws, large = b.workspace(), [f.image((n, 0, 0), (1000, 1000), compress_level=0) for n in range(3)]
    b.send(ws, [f.browsing("run", large)], public="Made up")
    assert [f.url(each) in str(exported(ws)) for each in large] == [True] * 3


def test_camera_data_is_nowhere_and_both_the_original_and_its_export_are_known_again():
    ws, photo = b.workspace(), f.photo()
    sent = f.showing("c", photo, metadata={"photo": f.url(photo)}, answer=f'<img src="{f.url(photo)}">')
    b.send(ws, [sent, f.showing("raw", f.photo("TIFF"))], public="Made up")
    out, raw = exported(ws)
    assert (json.dumps(out).count(f.encoded(f.image("olive", kind="JPEG"))), "base64" in str(raw)) == (3, False)
    assert [b.send(ws, [each]).new_cases for each in (sent, out, raw)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("file", "problem"),
    [
        ("handbook.pdf", "must be a data URL"),
        (f.url(b"<html>Sign in</html>", "application/pdf"), "is no PNG"),
        (f.url(RED, "application/pdf"), "claims to be application/pdf, but is image/png"),
        (f.url(RED[:-20]), "is a damaged image"),
    ],
    ids=range(4),
)
def test_a_bad_source_is_refused_by_name(file, problem):
    with pytest.raises(BadRecords) as refusal:
        b.send(b.workspace(), [b.record(context=["Text", {"file": file}])])
    assert f"context[1].file: {problem}" in str(refusal.value.problems[0])


@pytest.mark.parametrize("within", ["data:image/jpeg;base64,{}".format, lambda text: json.dumps({"shot": text})])
def test_base64_in_lines_is_the_same_file(within):
    ws, bare = b.workspace(), f.image("olive", kind="JPEG")
    b.send(ws, [b.record(answer=within(base64.encodebytes(f.photo()).decode()))], public="Made up")
    assert (StoredMedium.objects.get().digest, exported(ws)[0]["answer"]) == (f.digest(bare), within(f.encoded(bare)))


def test_a_record_with_too_many_files_is_refused(monkeypatch):
    monkeypatch.setattr("review.cases.media.lifting.MAX_FILES", 2)
    ws = b.workspace()
    assert b.send(ws, [f.browsing("twice", [RED, BLUE] * 2)]).new_cases == 1
    with pytest.raises(BadRecords, match="limit of 2 files"):
        b.send(ws, [f.browsing("three", [RED, BLUE, f.image()])])


def test_a_bad_file_or_an_address_in_a_message_is_a_gap_unless_the_operator_allowed_the_host(settings):
    ws, addresses = b.workspace(), ["https://cdn.example/a.png", "https://cdn.example@other.example/b.png"]
    b.send(ws, [b.record(input=f.asking(f.part(b"<script>alert(1)</script>"), *map(f.part, addresses)))])
    rater = b.browser(b.member(ws, "reviewer"))
    assert "picture" not in (page := rater.get(f"/w/{ws}/rate/").text)
    assert "It is no PNG" in page
    settings.IMAGE_HOSTS = ["cdn.example"]
    assert [f'<img src="{each}"' in rater.get(f"/w/{ws}/rate/").text for each in addresses] == [True, False]


def test_only_someone_who_may_read_the_case_gets_its_files():
    ws, elsewhere = b.workspace(), b.workspace()
    b.send(ws, [f.showing("first", RED, impact="high"), f.showing("second", BLUE, impact="low")])
    rater, judge, auditor, program = (b.member(ws, role) for role in ("reviewer", "adjudicator", "auditor", "pipeline"))

    def gets(person, within=ws):
        answers = [b.browser(person).get(f"/w/{within}/media/{f.digest(each)}/") for each in (RED, BLUE)]
        return [each.content for each in answers if each.status_code == 200]

    assert [gets(each) for each in (rater, judge, auditor, program)] == [[], [], [RED, BLUE], []]
    assert gets(b.member(elsewhere, "admin"), elsewhere) == []
    seat = claim_seat(actor=rater, workspace=ws)
    assert f.url(RED) in b.api(rater).get(f"/api/v1/workspaces/{ws}/assignments/{seat.pk}/").text
    b.rate_next(rater, ws, "pass")
    b.rate_next(b.member(ws, "reviewer"), ws, "fail")
    assert [gets(rater), gets(judge)] == [[RED], [RED]]

    b.send(ws, [f.showing("borrower", f"data:image/png;kept,{f.digest(BLUE)}")], public="Made up")
    assert f.encoded(BLUE) not in str(exported(ws))


def test_a_sound_can_be_sought_in():
    ws, sound = b.workspace(), f.sound()
    b.send(ws, [everywhere()])
    got = b.browser(b.member(ws, "auditor")).get(f"/w/{ws}/media/{f.digest(sound)}/", headers={"Range": "bytes=100-"})
    assert (got.status_code, got["Content-Type"], got.content) == (206, "audio/wav", sound[100:])


def test_pixels_go_nowhere_until_cleared_or_attested():
    ws = b.workspace()
    labels = [{"rater": "one", "verdict": "pass"}]
    cases = [f.showing("image", RED, labels=labels), f.citing("scan", f.pdf(f.photo()), labels=labels)]
    gold = b.send(
        ws, [*cases, f.citing("words", HANDBOOK, labels=labels)], rights=EVERY_RIGHT, gold="g", purpose="stress"
    )
    assert (gold.gold.admitted, gold.gold.refused["unread_media"]) == (1, 2)
    assert [causes(ws, name) for name in ("image", "scan", "words")] == [{"unread_media"}, {"unread_media"}, {""}]
    clear(actor=OPERATOR, case=find_case(ws, "image"), clear_media=True)
    assert (causes(ws, "image"), causes(ws, "scan")) == ({""}, {"unread_media"})
    b.set_policy(ws, ScanPolicy, media_attestation="Screenshots of test accounts")
    assert causes(ws, "scan") == {""}


def test_a_pdf_is_scanned_and_once_redacted_only_its_text_leaves():
    ws, letter = b.workspace(), f.pdf("Welcome.", "Write to jo@example.com today.")
    attached = f.asking({"type": "file", "file": {"file_data": f.url(letter)}})
    b.send(ws, [f.citing("c", letter, input=attached, answer=f.url(letter))], rights=EVERY_RIGHT)
    assert causes(ws, "c") == {"personal_data"}
    clear(actor=OPERATOR, case=find_case(ws, "c"), redact_findings=True)
    [out] = exported(ws)
    assert (str(out).count("Write to [EMAIL_1] today."), "base64" in str(out), "jo@" in str(out)) == (3, False, False)
    assert b.send(ws, [out]).new_cases == 0


def test_a_recorded_judge_may_quote_a_pdf_and_its_case_goes_to_people():
    ws = b.workspace()
    said = [{"judge": "live", "verdict": "pass", "evidence": [quote]} for quote in ("take 30 days", "take 90 days")]
    b.send(ws, [f.citing("c", HANDBOOK, judgments=said[:1])])
    assert b.reasons(ws, "c") == ["unseen_media"]
    b.send(ws, [{"id": "c", "judgments": [each | {"repeat": 1 + at} for at, each in enumerate(said)]}])
    assert list(Judgment.objects.order_by("id").values_list("evidence_found", flat=True)) == [True, True, False]


@pytest.mark.django_db(transaction=True)
def test_a_file_goes_with_the_last_case_that_uses_it_and_is_in_no_later_backup(tmp_path):
    ws, soon = b.workspace(), timezone.now() + timedelta(days=1)
    expiring = [f.showing("expiring", RED, retain_until=soon), f.showing("held", BLUE, retain_until=soon)]
    b.send(ws, [f.showing("erased", RED, context=[{"file": f.url(HANDBOOK)}]), *expiring])
    place_hold(actor=OPERATOR, workspace=ws, reference="A dispute", selection=Selection(ids=["held"]))

    def in_backup(name):
        dumped = str(backed_up(tmp_path / name))
        return [each in dumped for each in (HANDBOOK.hex(), "Returns take", RED.hex(), BLUE.hex())]

    assert in_backup("before") == [True, True, True, True]
    erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, "erased").pk])
    assert in_backup("erased") == [False, False, True, True]
    with time_machine.travel(soon + timedelta(days=1)):
        assert b.browser(b.member(ws, "admin")).get(f"/w/{ws}/media/{f.digest(BLUE)}/").status_code == 404
        erase_expired()
    assert in_backup("expired") == [False, False, False, True]


def upgrade():
    apps = MigrationLoader(None).project_state(("media", "0001_files")).apps
    import_module("review.cases.media.migrations.0002_lift_stored_files").lift(apps, None)


def test_the_upgrade_keeps_the_original_of_each_file_that_it_changes_until_the_case_is_erased(tmp_path):
    ws, photo, scan = b.workspace(), f.photo(), f.photo("TIFF")
    b.send(ws, [b.record("old")], public="Made up")
    CaseText.objects.update(input=f.asking(f.part(photo), f.part(RED)), metadata={"scan": f.url(scan, "image/tiff")})
    upgrade()
    CliRunner().invoke(originals.command, ["old", str(tmp_path), "--workspace", ws.slug], catch_exceptions=False)
    assert {each.read_bytes() for each in tmp_path.iterdir()} == {photo, scan}
    assert [f.encoded(each) in str(exported(ws)) for each in (photo, scan, RED)] == [False, False, True]
    erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, "old").pk])
    assert not StoredMedium.objects.exists()


def test_a_file_in_new_metadata_that_may_not_leave_is_not_lost(tmp_path):
    ws, scan = b.workspace(), f.photo("TIFF")
    b.send(ws, [b.record("new", metadata={"scan": f.url(scan, "image/tiff")})], public="Made up")
    CliRunner().invoke(originals.command, ["new", str(tmp_path), "--workspace", ws.slug], catch_exceptions=False)
    assert scan in {each.read_bytes() for each in tmp_path.iterdir()}
    assert f.encoded(scan) not in str(exported(ws))


def test_files_that_an_earlier_release_stored_inside_a_case_show_and_stay_cleared():
    ws, photo = b.workspace(), f.photo()
    b.send(ws, [b.record("old"), b.record("plain")], rights=["export"])
    case = find_case(ws, "old")
    CaseText.objects.filter(case=case).update(input=f.asking(f.part(photo)))
    Clearance.stored.create(case=case, media=[digest_of(f.encoded(photo))[:32]])
    upgrade()
    bare = f.image("olive", kind="JPEG")
    assert f"/media/{f.digest(bare)}/" in b.browser(b.member(ws, "admin")).get(f"/w/{ws}/cases/{case.pk}/").text
    assert [each["input"] for each in exported(ws)] == [f.asking(f.part(bare)), "Question plain"]
    assert CaseText.objects.filter(answer_b__isnull=True).count() == 2
