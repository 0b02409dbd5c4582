"""Give the gate what earlier releases worked out afresh each time, or left out."""

from collections import Counter
from typing import Any

from django.db import migrations


def note_objections(apps: Any, schema_editor: Any) -> None:
    """Each judge's last word on a representative gold set, and its last settled regression audit, if they failed."""
    Objection = apps.get_model("judges", "Objection")
    calibrations = apps.get_model("runs", "Calibration").objects.exclude(mode="compared")
    calibrations = calibrations.filter(gold_version__gold_set__purpose="representative")
    answered: set[tuple[int, str]] = set()
    for each in calibrations.exclude(checks__has_key="unrated").order_by("-id").iterator():
        version, result = each.gold_version, each.summary["thresholds"]
        subject = each.judge_id, f"gold set {version.gold_set_id}"
        if subject in answered or (result == "insufficient_evidence" and each.summary.get("lost_to_outage")):
            continue
        answered.add(subject)
        if result == "fail":
            asked = all(row["judge"] or "judge_lost" in row for row in each.observed)
            Objection.objects.create(
                judge_id=each.judge_id,
                subject=subject[1],
                explanation=f"{each.judge.name} misses the thresholds on {version.gold_set.name} v{version.number}.",
                is_firm=asked and any(c["result"] == "fail" and c["n"] >= 50 for c in each.checks["thresholds"]),
                created_at=each.created_at,
            )
    settled = apps.get_model("governance", "RegressionAudit").objects.filter(result__in=["pass", "fail"])
    for audit in settled.order_by("judge_id", "-id").distinct("judge_id"):
        if audit.result == "fail":
            Objection.objects.create(
                judge_id=audit.judge_id,
                subject="regression audit",
                explanation=f"{audit.judge.name} failed a regression audit.",
                is_firm=True,
                created_at=audit.finished_at,
            )


def keep_grounds(apps: Any, schema_editor: Any) -> None:
    """A rollback or a fallback passes the gate again, on the judge's last calibration that met the thresholds."""
    passed = apps.get_model("runs", "Calibration").objects.filter(summary__thresholds="pass").exclude(mode="compared")
    for each in passed.order_by("judge_id", "-id").distinct("judge_id").iterator():
        scored = [row for row in each.observed if not row["apart"]]
        counts = Counter((row["truth"], *{vote[0] for vote in row["judge"]}) for row in scored)
        caught = counts["fail", "fail"] + counts["a", "a"] + counts["b", "b"]
        missed = counts["fail", "pass"] + counts["a", "b"] + counts["b", "a"]
        where = f"gold set {each.gold_version.gold_set.name} v{each.gold_version.number}"
        grounds = {
            "labels": [caught, missed, counts["pass", "pass"], counts["pass", "fail"]],
            "samples": [{"where": where, "missed": missed, "failures": caught + missed}],
        }
        grants = apps.get_model("judges", "Grant").objects.filter(kind__in=["active", "fallback"])
        for rows in (grants, apps.get_model("judges", "Fallback").objects):
            rows.filter(judge_id=each.judge_id).update(grounds=grounds)


# A signature was given on the newest request or proposal. A slice was closed for the failures that got through when
# its limit was not the one for wrong approvals. Both tables refuse updates, so their triggers rest meanwhile.
NAME_WHAT_WAS_LEFT_OUT = """
    ALTER TABLE governance_signature DISABLE TRIGGER USER;
    ALTER TABLE trust_block DISABLE TRIGGER USER;
    UPDATE governance_signature s SET judge_id = (
        SELECT judge_id FROM (
            SELECT 'restart' AS subject, workspace_id, created_at, judge_id FROM governance_restartrequest
            UNION ALL SELECT 'cutover', workspace_id, created_at, judge_id FROM governance_proposal) asked
        WHERE asked.subject = s.subject AND asked.workspace_id = s.workspace_id AND asked.created_at <= s.created_at
        ORDER BY asked.created_at DESC LIMIT 1);
    UPDATE trust_block b SET of_failures = true FROM judges_scopeentry e
    WHERE e.id = b.scope_entry_id AND e.slice ->> 'verdict' = 'pass' AND b.error_limit <> coalesce((
        SELECT (p.values ->> 'error_limit')::float FROM policies_policyversion p
        WHERE p.workspace_id = b.workspace_id AND p.area = 'trust' AND p.created_at <= b.created_at
        ORDER BY p.version DESC LIMIT 1), 0.05);
    SET CONSTRAINTS ALL IMMEDIATE;
    ALTER TABLE governance_signature ENABLE TRIGGER USER;
    ALTER TABLE trust_block ENABLE TRIGGER USER;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0003_one_gate"),
        ("judges", "0007_one_gate"),
        ("policies", "0001_initial"),
        ("runs", "0002_tuning"),
        ("trust", "0005_one_gate"),
    ]

    operations = [
        migrations.RunSQL(NAME_WHAT_WAS_LEFT_OUT),
        migrations.RunPython(note_objections),
        migrations.RunPython(keep_grounds),
    ]
