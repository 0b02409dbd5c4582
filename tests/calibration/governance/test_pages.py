"""Every page and read route on one workspace with a history, and the forms that lead through it."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from calibration.evidence.api import AuditEvent, Timeline
from calibration.governance.api import authority, cutovers, recalls
from calibration.governance.api.audits import (
    DriftReport,
    FixedRunRecord,
    FixedSetRecord,
    RegressionAuditRecord,
    VendorTermsRecord,
)
from calibration.governance.comparison import Comparison
from calibration.governance.models import RegressionAudit
from calibration.runs.wording import CalibrationSummary
from judgegov.base.audit.verification import verify
from review.authority.state import Authority
from review.judges.queries import live_judge
from tests import builders as b
from tests.calibration.governance.scenes import Scene

pytestmark = pytest.mark.django_db


def test_an_owner_works_through_the_pages_and_an_auditor_reads_them_all():
    scene = Scene(audit_rate=1)
    owner, risk, base = b.browser(scene.evaluation), b.browser(scene.risk), f"/w/{scene.ws.slug}/"
    live, better, twin = (scene.judge(name).pk for name in ("live", "better", "twin"))

    def post(path, client=owner, **data):
        reply = client.post(base + path, data, follow=True)
        assert reply.redirect_chain, reply.text
        return reply.text

    scene.traffic(10, ["live", "better"])
    scene.review()
    assert "Meets the thresholds" in post("calibrations/", judge="live", gold="set")
    assert '<select name="baseline"' in owner.get(base + "calibrations/").text
    assert "only the comparison with the live" in post("calibrations/", judge="better", gold="set", baseline="twin")
    assert "not worse" in post(f"judges/{twin}/compare/calibrate/")
    assert "Fit to promote" in post(f"judges/{better}/compare/calibrate/")
    differing = Comparison(scene.judge("better")).differences[0].candidate.case
    post(f"judges/{better}/differences/{differing}/", finding="candidate", note="It read the source.")
    assert "approved as the fallback" in post("governance/fallback/", judge=twin)
    assert "30 cases from set v1" in post("governance/drift/", gold="set")
    assert "Waiting for the pipeline" in post("governance/audits/", judge=live)
    batch = SimpleUploadedFile("run.jsonl", "\n".join(json.dumps(each) for each in scene.batch()).encode())
    assert "0 of 30 cases differ" in post(f"judges/{live}/fixed-runs/", file=batch)
    assert "30 days" in post(f"judges/{live}/vendor/", notice_days=30, terms="Section 4.")
    assert "Recall of 5 approvals" in post(f"governance/recalls/new/?judge={live}&outcome=pass", reason="Too kind.")
    assert "waits for an owner" in post("governance/suspend/", reason="A complaint.")

    calibration, audit = scene.calibrate("better").pk, RegressionAudit.objects.get().pk
    recall = b.api(scene.risk).get(f"/api/v1/workspaces/{scene.ws.slug}/recalls/").json()["results"][0]["id"]
    auditor = b.member(scene.ws, "auditor")
    reader, token = b.browser(auditor), b.api(auditor)
    pages = {
        "calibrations/": "against live",
        f"calibrations/{calibration}/": "right on 8 more cases than live",
        f"calibrations/{calibration}/cases/?figure=fnr&of=baseline": "8 cases for live",
        f"calibrations/{calibration}/cases/?truth=fail&outcome=fail": "80 cases for better",
        f"judges/{better}/compare/": "10 of them that were drawn at random",
        f"judges/{better}/differences/": "The candidate is right",
        f"judges/{better}/differences/{differing}/": "It read the source.",
        "governance/": "The fallback judge twin decides",
        "governance/audits/": "Every check passed.",
        f"governance/audits/{audit}/": "What is accepted",
        "governance/drift/": "Reference repeat",
        "governance/restart/": "Recorded cause",
        "governance/recalls/": "Too kind.",
        f"governance/recalls/{recall}/?state=upheld": "0 of the 5 decided again",
        f"evidence/?judge={live}": "live suspended",
        "evidence/log/?q=suspension": "suspension.started",
        "evidence/pack/": "Download the pack",
    }
    for path, text in pages.items():
        assert text in reader.get(base + path).text, path
    routes = {
        f"calibrations/{calibration}/": CalibrationSummary,
        "comparison/?judge=better": cutovers.JudgeComparison,
        "governance/": authority.Authority,
        "restart/": authority.RestartChecklist,
        f"regression-audits/{audit}/": RegressionAuditRecord,
        "fixed-set/": FixedSetRecord,
        "fixed-set/runs/?judge=live": FixedRunRecord,
        "drift/": DriftReport,
        "vendor-terms/?judge=live": VendorTermsRecord,
        f"recalls/{recall}/cases/": recalls.RecalledCaseRecord,
        "changes/": recalls.DecisionChanges,
        "timeline/": Timeline,
        f"audit-events/?actor={scene.evaluation.user}&q=recall": AuditEvent,
    }
    for path, shape in routes.items():
        body = token.get(f"/api/v1/workspaces/{scene.ws.slug}/{path}").json()
        shape.model_validate(body["results"][0] if "results" in body else body)

    grounds = {"basis": "Half the price.", "remaining_biases": "As before."}
    assert "Awaits signatures" not in risk.get(f"{base}governance/").text
    post(
        f"judges/{twin}/not-worse/",
        evidence=Comparison(scene.judge("twin")).evidence,
        occasion="cheaper_model",
        **grounds,
    )
    assert "Awaits signatures" in risk.get(f"{base}governance/").text
    signed = risk.get(f"{base}judges/{twin}/not-worse/").context["answer"].initial["evidence"]
    assert "twin is now the live judge" in post(f"judges/{twin}/not-worse/", risk, evidence=signed, sign="risk_owner")
    assert "live is the live judge again" in post("governance/roll-back/", reason="Too slow.")
    assert "Awaits signatures" not in risk.get(f"{base}governance/").text
    post(f"judges/{better}/compare/", evidence=Comparison(scene.judge("better")).evidence, **grounds)
    assert (live_judge(scene.ws).name, Authority(scene.ws).state) == ("better", "suspended")
    assert verify().problems == []


def test_a_program_governs_through_the_api_up_to_the_signatures():
    scene = Scene()
    owner, pipeline = b.api(scene.evaluation), b.api(b.member(scene.ws, "pipeline"))

    def send(method, path, client=owner, **body):
        reply = getattr(client, method)(
            f"/api/v1/workspaces/{scene.ws.slug}/{path}", body, content_type="application/json"
        )
        assert reply.status_code < 300, reply.text
        return reply.json() if reply.content else None

    for name in ("twin", "better"):
        send("post", "calibrations/", judge=name, gold="set")
    assert send("put", "fallback/", judge="twin")["fallback"] == "twin"
    assert send("delete", "fallback/")["fallback"] is None
    send("post", "comparison/findings/", judge="better", case="gold-1", finding="candidate")
    compared = send("get", "comparison/", judge="better")
    assert compared["differences"][0]["finding"] == "candidate"
    send("post", "cutovers/", judge="better", evidence=compared["evidence"], basis="Rubric.", remaining_biases="None.")
    assert send("post", "cutovers/rollback/", reason="Too slow.")["judge"] == "live"
    assert send("put", "vendor-terms/?judge=live", retires_on="2031-01-01")["retires_on"] == "2031-01-01"
    assert len(send("put", "fixed-set/", gold="set")["cases"]) == 30
    audit = send("post", "regression-audits/", judge="live")
    assert send("delete", f"regression-audits/{audit['id']}/")["state"] == "cancelled"

    scene.traffic(10)
    assert send("post", "suspension/", reason="A complaint.")["auto_pass"] == "suspended"
    send("put", "restart/", cause="A bad prompt.", judge="live", impacts=["low"])
    send("post", "restart/audit/")
    assert send("post", "fixed-set/runs/", pipeline, judge="live", records=scene.batch())["changed"] == 0
    scene.review()
    assert send("get", "restart/")["ready_to_sign"]


def test_a_recorded_candidate_without_verdicts_is_told_how_to_send_them():
    scene = Scene()
    b.send(scene.ws, [b.record(judgments=[{"judge": "newcomer", "verdict": "pass"}])])
    route = f"/w/{scene.ws.slug}/judges/{scene.judge('newcomer').pk}/compare/calibrate/"
    page = b.browser(scene.evaluation).post(route, follow=True).text
    assert "Export the gold set, judge it" in page
    assert "not estimable" in page.partition("Missed major failures")[2].partition("</tr>")[0]
