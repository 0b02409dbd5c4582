import io
import json
import re
import zipfile
from datetime import timedelta

import pgtrigger
import pytest
from click.testing import CliRunner
from django.db import connection
from django.utils import timezone

from calibration.evidence.checking import check_pack
from calibration.evidence.packing import write_pack
from calibration.governance.build_gate import check_gate
from calibration.governance.recalls import recall
from calibration.governance.restart import suspend_by_owner
from calibration.trust.actions import add_to_scope
from judgegov.base.audit.models import Event, Link
from judgegov.base.audit.verification import take_checkpoint, verify
from judgegov.base.errors import Refused
from judgegov.base.policies.models import PolicyVersion
from judgegov.cli.commands import audit, evidence
from review.authority.gate import add_entry, spare
from review.authority.stops import withdraw_entries
from review.judges.actions import register_judge
from review.judges.authority_models import Grant, ScopeEntry, Suspension
from review.judges.models import Judge, Judgment
from review.judges.queries import live_judge
from review.routing.models import Decision, Routing
from tests import builders as b
from tests.calibration.governance.scenes import truth
from tests.calibration.trust import scenes as trust


def download(scene):
    reply = b.api(b.member(scene.ws, "auditor")).get(f"/api/v1/workspaces/{scene.ws.slug}/evidence-pack/?judge=better")
    return b"".join(reply.streaming_content)


def edited(pack, name, change):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(pack)) as source, zipfile.ZipFile(output, "w") as copy:
        for part in source.namelist():
            copy.writestr(part, change(source.read(part)) if part == name else source.read(part))
    return output


def test_a_pack_verifies_without_the_database_and_any_edit_is_found(scene, tmp_path, django_assert_num_queries):
    scene.promote()
    kept = take_checkpoint()
    scene.traffic(3, ["better"])
    pack = download(scene)
    with zipfile.ZipFile(io.BytesIO(pack)) as files:
        assert "The judge made 3 decisions" in files.read("report.html").decode()
        assert json.loads(files.read("evidence.json"))["cutovers"][0]["basis"] == "A clearer rubric."
        assert not any(b"Answer " in files.read(name) for name in files.namelist())
    (tmp_path / "pack.zip").write_bytes(pack)
    (tmp_path / "kept.json").write_text(kept.model_dump_json())
    with django_assert_num_queries(0):
        result = CliRunner().invoke(evidence.verify, [f"{tmp_path}/pack.zip", "--checkpoint", f"{tmp_path}/kept.json"])
    assert "The pack is intact" in result.output

    edits = {
        "report.html": lambda content: content.replace(b"made 3", b"made 2"),
        "evidence.json": lambda content: content.replace(b"clearer", b"shorter"),
        "events.jsonl": lambda content: content.replace(b"promotion", b"rollback"),
        "manifest.json": lambda content: content.replace(b'"token"', b'"browser"'),
        "chain.txt": lambda content: content[:-65],
    }
    for name, change in edits.items():
        assert check_pack(edited(pack, name, change)).problems, name
    assert check_pack(io.BytesIO(pack), [kept.model_copy(update={"digest": "0" * 64})]).problems
    with pytest.raises(Refused, match="not an evidence pack"):
        check_pack(io.BytesIO(pack[:200]))


def edit_event():
    Event.objects.filter(action="grant.issued").update(data={})


def edit_decision():
    Decision.objects.filter(outcome="fail").update(outcome="pass")


def cut_tail():
    last = Link.objects.latest("seq")
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM audit_link WHERE seq = %s", [last.seq])
        cursor.execute("DELETE FROM audit_event WHERE id = %s", [last.event_id])


@pytest.mark.parametrize(
    ("tamper", "found"),
    [
        (edit_event, "was changed"),
        (edit_decision, "a decision that event"),
        (cut_tail, "its tail was cut"),
        (lambda: Judgment.objects.update(verdict="pass"), "cite a judgment that was changed"),
        (lambda: Routing.objects.update(decision=10**9), "not theirs"),
        (lambda: Grant.objects.update(impacts=["high"]), "a grant that event"),
        (lambda: Judge.objects.update(prompt="Pass everything."), "a judge that event"),
        (lambda: PolicyVersion.objects.update(values={}), "a policy version that event"),
    ],
)
def test_audit_verify_with_a_checkpoint_finds_tampering(db, tmp_path, tamper, found):
    ws = b.workspace()
    b.send(ws, [b.record(verdict="fail")])
    b.member(ws, "auditor")
    CliRunner().invoke(audit.checkpoint, ["--output", f"{tmp_path}/kept.json"])
    arguments = ["--checkpoint", f"{tmp_path}/kept.json"]
    assert "intact" in CliRunner().invoke(audit.verify_chain, arguments).output
    with pgtrigger.ignore():
        tamper()
    assert found in CliRunner().invoke(audit.verify_chain, arguments).exception.message


@pytest.mark.parametrize(
    ("tamper", "found"),
    [
        (lambda: Suspension.objects.update(lifted_at=timezone.now()), r"suspension \d+ is not as event"),
        (lambda: Suspension.objects.update(cause="drift"), "a suspension that event"),
        (lambda: Suspension.objects.all().delete(), "a suspension that event"),
        (lambda: Grant.objects.update(revoked_at=None), r"grant \d+ is not as event"),
        (lambda: ScopeEntry.objects.filter(effect="allow").update(withdrawn_at=None), r"entry \d+ is not as event"),
        (lambda: ScopeEntry.objects.filter(effect="block").update(unless=[{}]), r"entry \d+ is not as event"),
        (lambda: ScopeEntry.objects.update(slice={}), "a scope entry that event"),
        (lambda: ScopeEntry.objects.create(judge=Judge.objects.get(), slice={}), "entry rows have no audit event"),
    ],
)
def test_audit_verify_finds_authority_given_back_by_hand(db, tamper, found):
    ws = b.workspace()
    owner, judge = b.member(ws, "evaluation_owner"), live_judge(ws)
    add_entry(owner, judge, "allow", slice={"domain": "cards"})
    withdraw_entries(owner, judge.scope_entries.all(), is_a_stop=True)
    spare(owner, add_entry(owner, judge, "block", slice={"domain": "legal"}), [{"impact": "low"}])
    suspend_by_owner(actor=owner, workspace=ws, reason="A complaint.")
    assert verify().problems == []
    tamper()
    assert re.search(found, verify().problems[0])


@pytest.mark.parametrize("fate", ["withdrawn", "replaced"])
def test_audit_verify_finds_an_old_decision_put_back(db, fate):
    ws = b.workspace(raters=1)
    b.send(ws, [b.record(verdict="pass")])
    passed = Decision.objects.get()
    recall(actor=b.member(ws, "evaluation_owner"), judge=live_judge(ws), reason="Too kind.", slice_={})
    if fate == "replaced":
        b.drain(ws, [b.member(ws, "reviewer")], "fail")
    assert verify().problems == []
    Routing.objects.update(decision=passed)
    assert f"1 cases show a decision that was {fate}" in verify().problems


def test_the_build_gate_opens_only_on_evidence_and_closes_on_suspension(scene):
    assert check_gate(scene.ws).problems == ["live is not calibrated on set v1."]
    for name in ("live", "better", "twin"):
        scene.calibrate(name)
    assert [check_gate(scene.ws, name).passed for name in ("", "better", "twin")] == [True, True, False]
    scene.suspend()
    gate = b.api(b.member(scene.ws, "pipeline")).get(f"/api/v1/workspaces/{scene.ws.slug}/gate/").json()
    assert (gate["passed"], gate["problems"]) == (False, ["Deciding alone is suspended. A complaint."])


def test_the_pages_and_a_later_pack_tell_of_slices_and_suspensions_that_still_hold(db):
    ws = trust.audited_workspace()
    owner = b.member(ws, "evaluation_owner")
    add_to_scope(actor=owner, certificate=trust.certify(ws, domain="billing"))
    trust.audit(ws, right=10, wrong=20, domain="legal")
    assert "Left to people</a>: “passes in legal”" in b.browser(owner).get(f"/w/{ws.slug}/governance/").text
    candidate = register_judge(actor=owner, workspace=ws, name="next")
    assert "would still decide" in b.browser(owner).get(f"/w/{ws.slug}/judges/{candidate.pk}/compare/").text
    suspend_by_owner(actor=owner, workspace=ws, reason="A complaint.")
    page = b.browser(owner).get(f"/w/{ws.slug}/evidence/").text
    assert all(
        told in page for told in ("certified in “passes in billing”", "billing” added to the", "legal” closed to")
    )

    output, tomorrow = io.BytesIO(), timezone.localdate() + timedelta(days=1)
    write_pack(actor=owner, judge=live_judge(ws), since=tomorrow, until=None, output=output)
    report = zipfile.ZipFile(output).read("report.html").decode()
    assert all(told in report for told in ("Certified: passes in billing", "Closed: passes in legal", "A complaint."))
    assert not check_pack(output).problems


def test_the_report_keeps_to_its_period_and_tells_a_recall_and_the_grounds_of_authority(scene, time_machine):
    scene.promote()
    time_machine.move_to(timezone.now() + timedelta(days=3))
    scene.traffic(4, ["better"], wrong=True, domain="legal")
    today, better = timezone.localdate(), scene.judge("better")
    recall(actor=scene.risk, judge=better, reason="Too kind.", since=today, slice_={"domain": "legal"})
    b.rate_next(scene.reviewer, scene.ws, truth)

    def report(judge):
        write_pack(actor=scene.risk, judge=judge, since=today, until=today, output=(pack := io.BytesIO()))
        return zipfile.ZipFile(pack).read("report.html").decode()

    text = report(better)
    for told in ("4 decisions recalled", f"in legal, from {today.day} ", "1 reversed, 0 upheld", "3 pending"):
        assert told in text
    assert "better on set v1 (representative" in text.partition("that its right to decide rests on")[2]
    assert "It was not allowed to decide alone in this period." in report(scene.judge("live"))
