import csv
import io
import json
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from calibration.agreement.queries import original_ratings
from calibration.gold.admission import admit, ensure_set
from calibration.gold.queries import find_version
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.models import Event
from judgegov.base.errors import Refused
from review.cases.models import Case
from review.cases.records import CaseRecord, LabelRecord
from review.criteria.table import Table
from review.exports import actions
from review.labels.models import Review, Seat
from review.labels.seats import claim_seat
from review.privacy.models import Clearance
from review.rating.actions import adjudicate
from tests import builders as b
from tests.calibration.gold import scenes
from tests.review.imports.commands import exported, run_export, run_import
from tests.review.imports.formats import strategies

pytestmark = pytest.mark.django_db

TABLE = Table.model_validate(
    {"criteria": [{"key": key, "pass_mark": 1, "critical": True} for key in strategies.CRITERIA]}
)


def as_sent(records):
    return [CaseRecord.model_validate(record).model_dump(mode="json", exclude_defaults=True) for record in records]


def ids(records):
    return [record["id"] for record in records]


@pytest.mark.parametrize("kind", ["pointwise", "pairwise"])
@settings(max_examples=5, derandomize=True, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(data=st.data(), file_format=st.sampled_from(["jsonl", "csv", "xlsx", "parquet"]))
def test_an_export_imports_again_with_nothing_lost(kind, data, file_format):
    sent = data.draw(strategies.records(kind))
    with transaction.atomic():
        first, second = b.workspace(kind, table=TABLE), b.workspace(kind, table=TABLE)
        b.send(first, sent, public="our site")
        run_import(second, "-", "--public=our site", input=run_export(first, "--format", file_format).stdout_bytes)
        before, after = as_sent(exported(first)), as_sent(exported(second))
        transaction.set_rollback(True)
    assert after == before
    for original, kept in zip(as_sent(sent), before, strict=True):
        assert all(kept.get(field) == original[field] for field in original.keys() - {"rights", "labels", "context"})
        assert kept.get("context") == (original.get("context") or None)
        assert [label.get("reason") for label in kept.get("labels", [])] == [
            label.get("reason") for label in original.get("labels", [])
        ]


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx", "parquet"])
def test_public_cases_with_scores_and_raters_survive_each_format(shared_data, tmp_path, file_format):
    sent, file = b.read_jsonl(shared_data / "mtbench.jsonl")[:15], tmp_path / f"out.{file_format}"
    first, second = b.workspace("pairwise"), b.workspace("pairwise")
    b.send(first, sent, public="MT-Bench")
    run_export(first, "--output", file)
    run_import(second, file, "--public=MT-Bench")
    for original, kept in zip(as_sent(sent), as_sent(exported(second)), strict=True):
        assert original.items() <= kept.items()


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx", "parquet"])
def test_an_adjudication_comes_back_as_one_and_is_no_third_rating(file_format):
    ws, other = b.workspace(), b.workspace()
    split = [{"rater": "one", "verdict": "pass"}, {"rater": "two", "verdict": "fail"}]
    b.send(ws, [b.record("c", labels=split)], rights=["export"])
    ruling = LabelRecord(rater="x", verdict="fail", reason="Unsupported.")
    adjudicate(actor=b.member(ws, "adjudicator"), workspace=ws, review_id=Review.objects.get().pk, answer=ruling)
    content = run_export(ws, "--format", file_format).stdout_bytes
    for workspace in (ws, other):
        run_import(workspace, "-", input=content)
        assert b.decision(workspace, "c") == ("fail", "people")
        assert sorted(original_ratings(workspace).values_list("rater_name", flat=True)) == ["one", "two"]
    assert as_sent(exported(other)) == as_sent(exported(ws))


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx", "parquet"])
def test_rights_come_back_with_their_ends(time_machine, file_format):
    ws, other, now = b.workspace(), b.workspace(), timezone.now()
    until = {"gold": now + timedelta(days=9), "training": now + timedelta(days=1)}
    b.send(ws, [b.record("c", rights=["gold", "export", "training"], rights_until=until)])
    time_machine.move_to(now + timedelta(days=2))
    run_import(other, "-", input=run_export(ws, "--format", file_format).stdout_bytes)
    (kept,) = exported(other)
    assert (kept["rights"], kept["rights_until"]) == (["gold", "export"], {"gold": until["gold"].isoformat()})
    time_machine.move_to(now + timedelta(days=10))
    assert [record["rights"] for record in exported(other)] == [["export"]]


def test_cases_that_may_not_leave_are_left_out_and_counted(time_machine):
    ws, soon = b.workspace(), (timezone.now() + timedelta(days=1)).isoformat()
    b.send(ws, [b.record("unlicensed")])
    noted = [{"judge": "live", "verdict": "pass", "reason": "Ask kim@example.com"}]
    held_back = [
        b.record("old", retain_until=soon),
        b.record("mail", answer="Write to kim@example.com"),
        b.record("noted", judgments=noted),
    ]
    b.send(ws, [b.record("fine"), b.record("sealed"), *held_back], rights=["export"])
    Case.objects.filter(external_id="sealed").update(sealed=True)
    time_machine.move_to(timezone.now() + timedelta(days=2))
    result = run_export(ws)
    assert ids(map(json.loads, result.stdout.splitlines())) == ["fine"]
    assert all(
        count in result.stderr
        for count in ("1 (no rights)", "1 (expired)", "2 (personal data)", "1 (sealed)", "--rights export")
    )
    assert Event.objects.filter(action="cases.exported").count() == 1
    assert "Personal data: 2" in b.browser(b.member(ws, "admin")).get(f"/w/{ws.slug}/export/").text


def test_redactions_reach_every_text_of_a_case():
    ws, said = b.workspace(), {"verdict": "fail", "reason": "kim@example.com?", "evidence": ["kim@example.com"]}
    everywhere = {"answer": "kim@example.com", "metadata": {"user": "kim@example.com"}}
    opinions = {"judgments": [{"judge": "live", **said}], "labels": [{"rater": "kim@example.com", **said}]}
    b.send(ws, [b.record("kim@example.com", **everywhere, **opinions)], rights=["export"])
    Clearance.stored.create(case=Case.objects.get(), redactions={"kim@example.com": "[EMAIL_1]"})
    written = run_export(ws).stdout
    assert (written.count("kim@"), written.count("[EMAIL_1]")) == (0, 9)


def test_half_a_review_is_not_exported_and_a_rater_gets_no_case_they_may_yet_rate():
    ws = b.workspace()
    b.send(ws, [b.record("decided"), b.record("open", impact="high")], rights=["export"])
    b.rate_next(b.member(ws, "reviewer"), ws, "pass")
    assert [("labels" in record, record["decision"]["status"]) for record in exported(ws)] == [
        (False, "decided"),
        (False, "pending"),
    ]
    rater = b.member(ws, "admin", "reviewer")

    def seen_by_rater():
        response = b.api(rater).get(f"/api/v1/workspaces/{ws.slug}/export/")
        return ids(map(json.loads, response.getvalue().splitlines()))

    assert seen_by_rater() == ["decided"]
    b.rate_next(rater, ws, "pass")
    assert seen_by_rater() == ["decided", "open"]
    (rated,) = exported(ws, "--what=ratings")
    assert [(label["verdict"], label["review"]["kind"]) for label in rated["labels"]] == [("pass", "escalation")] * 2


def test_decisions_download_as_a_table_that_imports_again():
    ws, other = b.workspace(), b.workspace()
    b.send(ws, [b.record("one", "fail"), b.record("two", impact="high")], rights=["export"])
    browser = b.browser(b.member(ws, "auditor"))
    assert "2 cases can be exported" in browser.get(f"/w/{ws.slug}/export/").text
    table = browser.get(f"/w/{ws.slug}/export/download/?what=decisions&file_format=csv").getvalue()
    rows = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    assert [
        (row["id"], row["decision.outcome"], row["decision.decided_by"], row["decision.reasons"]) for row in rows
    ] == [
        ("one", "fail", "judge", ""),
        ("two", "", "", "no_authority"),
    ]
    run_import(other, "-", input=table)
    assert [("metadata" in record, record["decision"]["status"]) for record in exported(other)] == [
        (False, "pending")
    ] * 2


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_a_gold_set_moves_to_another_workspace(file_format):
    ws, other = b.workspace(), b.workspace()
    failed = b.record(
        "bad", labels=[{"rater": "one", "verdict": "fail", "criteria": ["grounding"], "reason": "Invented."}]
    )
    scenes.gold(ws, [scenes.labelled("good"), failed], rights=["gold", "export"])
    content = run_export(ws, "--gold=set", "--format", file_format).stdout_bytes
    run_import(other, "-", "--gold=set", "--purpose=stress", input=content)
    assert exported(other, "--gold=set") == exported(ws, "--gold=set")
    assert list(find_version(other, "set").cases.order_by("case").values_list("verdict", "major")) == [
        ("pass", False),
        ("fail", True),
    ]
    assert exported(ws) == []


def test_gold_needs_the_export_right_too_and_a_sealed_set_never_leaves():
    ws = b.workspace()
    gold_set = scenes.gold(ws, [scenes.labelled()]).gold_set
    assert exported(ws, "--gold=set") == []
    gold_set.sealed_attempts = 3
    gold_set.save()
    with pytest.raises(Refused, match="sealed"):
        run_export(ws, "--gold=set")


def test_batches_of_any_size_lose_no_case(monkeypatch):
    monkeypatch.setattr(actions, "FIRST_BATCH", 2)
    monkeypatch.setattr(actions, "BATCH_BYTES", 1200)
    ws = b.workspace()
    b.send(ws, [b.record(f"c{number}", rights=["export"] if number > 2 else []) for number in range(12)])
    assert ids(exported(ws)) == [f"c{number}" for number in range(3, 12)]
    assert Event.objects.filter(action="cases.exported").count() > 2


@pytest.mark.parametrize("through_link", [False, True])
def test_only_its_owner_can_read_an_exported_file(tmp_path, through_link):
    (file := tmp_path / "cases.jsonl").touch(0o644)
    (link := tmp_path / "link.jsonl").symlink_to(file)
    run_export(b.workspace(), "--output", link if through_link else file)
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_reason_written_with_b_shown_first_says_so_wherever_it_goes():
    ws, other = b.workspace("pairwise", raters=1), b.workspace("pairwise")
    rater = b.member(ws, "reviewer")
    b.send(ws, [b.pair(name, impact="high") for name in ("as-sent", "reversed")], rights=["export", "gold"])
    for _ in range(2):
        seat = claim_seat(actor=rater, workspace=ws)
        Seat.objects.filter(pk=seat.pk).update(swapped=(swapped := seat.review.case.external_id == "reversed"))
        b.rate_next(rater, ws, "a", reason="B is better" if swapped else "A is better")
    admit(actor=OPERATOR, gold_set=ensure_set(actor=OPERATOR, workspace=ws, name="set", purpose="stress"))
    run_import(other, "-", input=run_export(ws, "--format=csv").stdout_bytes)
    for records in (exported(ws), exported(ws, "--gold=set"), exported(other)):
        plain, turned = (record["labels"][0] for record in records)
        assert (plain["verdict"], turned["verdict"], plain["reason"]) == ("a", "a", "A is better")
        assert turned["reason"].startswith("[B was shown first")
        assert turned["reason"].endswith("] B is better")
    trail = b.api(b.member(ws, "auditor")).get(f"/api/v1/workspaces/{ws}/trails/reversed/").json()
    assert trail["reviews"][0]["ratings"][0]["swapped"] is True
