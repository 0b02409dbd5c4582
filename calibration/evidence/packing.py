"""An evidence pack: a printable report, the records behind it, and the stretch of the chain that vouches for them."""

import hashlib
from dataclasses import asdict
from datetime import date, timedelta
from functools import reduce
from operator import or_
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from django.db.models import Count, F, Q
from django.template.loader import render_to_string
from django.utils import timezone

from calibration.bias.queries import latest_audits
from calibration.evidence import checking
from calibration.evidence.timeline import during, timeline
from calibration.governance import audits
from calibration.governance.models import (
    Cutover,
    FixedRun,
    Recall,
    RecallRuling,
    RestartRequest,
    Signature,
    VendorTerms,
)
from calibration.governance.recalls import case_states, recalls_of, scope_in_words
from calibration.runs.display import check_rows
from calibration.runs.models import Calibration
from calibration.runs.queries import calibrations_of
from calibration.runs.wording import as_json
from calibration.stats.gates import Check
from calibration.stats.rates import rate
from calibration.trust.basis import basis_of
from calibration.trust.labels import RULES_ALLOW
from calibration.trust.models import Certificate, ClosedSlice
from calibration.trust.slices import impacts_of
from calibration.trust.summary import refresh
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record, seal
from judgegov.base.audit.digests import EVENT_FIELDS, GENESIS, event_digest
from judgegov.base.audit.models import Event, Link
from judgegov.base.audit.verification import Checkpoint
from judgegov.base.errors import Refused
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import as_of_version
from judgegov.base.ui.forms import BACKWARDS
from review.cases.slices import name_of
from review.judges.authority_models import Grant, Suspension
from review.judges.models import Judge
from review.judges.queries import live_judge
from review.routing.models import Decision, Ladder, RiskRule
from review.routing.policy import RoutingPolicy
from review.routing.queries import within

# The events that a pack discloses. The rest of the chain appears only as hashes.
DISCLOSED = (
    *("judge.", "grant.", "suspension.", "fallback.", "cutover.", "difference.", "restart.", "signature."),
    *("calibration.", "regression_audit.", "fixed_", "reference.", "recall.", "policy.", "criteria.", "vendor_terms."),
    *("certificate.", "slice.", "scope.", "bias_audit.", "risk_rule.", "steps."),
)
BIAS_FINDING = ("finding", "conclusion", "created_at")
AT_ONCE = timedelta(minutes=1)
IDENTITY = ("name", "provider", "model", "lineage", "prompt", "settings", "both_orders", "repeats", "created_at")


def pack_name(judge: Judge) -> str:
    return f"evidence-{judge.workspace.slug}-judge-{judge.pk}-{timezone.localdate()}.zip"


def write_pack(*, actor: Actor, judge: Judge, since: date | None, until: date | None, output: IO[bytes]) -> None:
    """The digests of its files go into the chain, so that a pack can't be edited without breaking it."""
    workspace = judge.workspace
    require(actor, Ability.READ, workspace)
    if since and until and since > until:
        raise Refused(BACKWARDS, field="until")
    seal()
    disclosed = reduce(or_, (Q(action__startswith=prefix) for prefix in DISCLOSED))
    found = Event.objects.filter(disclosed, during("at", since, until), workspace_id=workspace.pk, link__isnull=False)
    events = list(found.order_by("link__seq").values(*EVENT_FIELDS, seq=F("link__seq")))
    records = _records(judge, since, until)
    files = {
        checking.REPORT: _report(records).encode(),
        checking.RECORDS: _json(records, orjson.OPT_INDENT_2),
        checking.EVENTS: b"".join(_json(event) for event in events),
    }
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    export = record(actor, checking.EXPORTED, workspace, judge, files=digests, since=since, until=until)
    seal()
    end = Link.objects.get(event=export)
    start = Link.objects.filter(seq=(events[0]["seq"] if events else end.seq) - 1).first()
    manifest = checking.Manifest(
        start=Checkpoint(seq=start.seq if start else 0, digest=start.digest if start else GENESIS, taken_at=export.at),
        export=orjson.loads(_json(Event.objects.values(*EVENT_FIELDS).get(pk=export.pk))),
    )
    stretch = Event.objects.filter(link__seq__gt=manifest.start.seq, link__seq__lte=end.seq).order_by("link__seq")
    with ZipFile(output, "w", ZIP_DEFLATED) as pack:
        for name, content in files.items():
            pack.writestr(name, content)
        pack.writestr(checking.MANIFEST, manifest.model_dump_json(indent=2))
        pack.writestr(
            checking.CHECKPOINT, Checkpoint(seq=end.seq, digest=end.digest, taken_at=export.at).model_dump_json()
        )
        with pack.open(checking.CHAIN, "w", force_zip64=True) as chain:
            for event in stretch.values(*EVENT_FIELDS).iterator():
                chain.write(f"{event_digest(event)}\n".encode())


def _json(value: Any, option: int = 0) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE | option)


def _records(judge: Judge, since: date | None, until: date | None) -> dict[str, Any]:
    workspace, period = judge.workspace, during("created_at", since, until)

    def rows(model: Any, *conditions: Q, when: Q = period, **extra: F) -> list[dict[str, Any]]:
        found = model.objects.filter(when, *conditions, workspace=workspace).order_by("id")
        signed = {"by": F("created_by__username")} if hasattr(model, "created_by") else {}
        return list(found.values().annotate(**signed, **extra))

    def named(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{**row, "name": name_of(row["slice"])} for row in found]

    covered = _covered(judge)
    ours = Q(judge__in=covered)
    # A grant, a policy or a suspension from before the period may have been in force during it.
    by_then = during("created_at", None, until)
    unlifted = Q(lifted_at=None) | during("lifted_at", since, None)

    def in_force(model: Any, ended: str) -> list[dict[str, Any]]:
        by_its_end = during("issued_at", None, until) & during("expires_at", since, None)
        return rows(model, ours, Q((ended, None)) | during(ended, since, None), when=by_its_end)

    grants = in_force(Grant, "revoked_at")
    certificates = [row | _coverage(row["id"]) for row in named(in_force(Certificate, "ended_at"))]
    closed = named(rows(ClosedSlice, ours, when=by_then, slice=F("scope_entry__slice")))
    policies = rows(PolicyVersion, when=by_then)
    decisions = Decision.objects.filter(period, workspace=workspace, grant__judge__in=covered)
    decisions = decisions.filter(case__routing__is_traffic=True)
    audited = {"audited": Q(case__routing__audit_review__resolution__verdict__isnull=False)}
    audited["confirmed"] = Q(case__routing__audit_review__resolution__verdict=F("outcome"))
    return {
        "workspace": {
            "slug": workspace.slug,
            "name": workspace.name,
            "kind": workspace.kind,
            "demo": workspace.is_demo,
        },
        "period": {"since": since, "until": until, "made_at": timezone.now()},
        "judge": {
            "id": judge.pk,
            **{name: getattr(judge, name) for name in IDENTITY},
            "criteria_version": judge.criteria.number,
            "mode": judge.state.mode,
            "pinned_model": judge.state.pinned_model,
        },
        "team": _team(judge),
        "decisions": decisions.aggregate(
            made=Count("id"),
            standing=Count("id", filter=Q(case__routing__decision=F("id"))),
            **{name: Count("id", filter=condition) for name, condition in audited.items()},
        ),
        "calibrations": [as_json(each) for each in calibrations_of(workspace).filter(ours, period)],
        "earlier_calibrations": [as_json(each) for each in _grounds(judge, grants, since)],
        "regression_audits": [
            audits.as_json(each) for each in audits.regression_audits_of(workspace).filter(ours, period)
        ],
        "bias_audits": [
            {"judge": each.name, "kind": kind} | {name: getattr(audit, name) for name in BIAS_FINDING}
            for each in (judge, *judge.colleagues)
            for kind, audit in latest_audits(each, until).items()
        ],
        "fixed_runs": rows(FixedRun, ours),
        "grants": grants,
        "certificates": certificates,
        "closed_slices": [row | {"finding": ClosedSlice.objects.get(pk=row["id"]).finding} for row in closed],
        "policies": policies,
        "ladders": _ladders(judge),
        "risk_rules": _risk_rules(judge, policies),
        "vendor_terms": rows(VendorTerms, ours, when=by_then),
        "cutovers": rows(Cutover, ours | Q(previous__in=covered)),
        "suspensions": rows(Suspension, unlifted, when=by_then, judge_name=F("judge__name")),
        "restart_requests": rows(RestartRequest, ours),
        "signatures": rows(Signature, ours),
        "recalls": _with_results(judge, rows(Recall, ours)),
        "recall_rulings": rows(RecallRuling, Q(recall__judge__in=covered)),
        "timeline": [asdict(entry) for entry in timeline(workspace, judges=covered, since=since, until=until)],
    }


def _covered(judge: Judge) -> list[int]:
    """A team's pack covers its judges, and the earlier teams that it continues with theirs."""
    teams = Judge.objects.filter(pk__in=judge.line, kind=Judge.TEAM)
    return sorted({*judge.line, *(pk for team in teams for pk in team.parts)})


def _team(judge: Judge) -> dict[str, dict[str, Any]]:
    """Each criterion's judge and, while the team is live, what people's labels say of it now."""
    rows = refresh(judge.workspace).criteria if judge.members and judge == live_judge(judge.workspace) else {}
    return {
        key: {name: getattr(member, name) for name in IDENTITY}
        | {"critical": judge.table.by_key[key].critical, "pass_mark": str(member.pass_mark)}
        | {"pinned_model": member.state.pinned_model}
        | (rows[key].model_dump(include={"state", "false_passes", "false_fails"}) if key in rows else {})
        for key, member in judge.members.items()
    }


def _coverage(certificate_id: int) -> dict[str, Any]:
    """A certificate speaks only for what the rules let through, which under a risk rule may be far from all."""
    certificate = Certificate.objects.get(pk=certificate_id)
    basis = basis_of(certificate)
    routed = basis.routings().filter(within(certificate.slice), case__impact__in=impacts_of(certificate.slice))
    routed = routed.filter(routed_at__lte=certificate.ended_at or certificate.expires_at)
    counts = routed.aggregate(covered=Count("pk", filter=RULES_ALLOW), cases=Count("pk"))
    return {
        "covers": rate(counts["covered"], counts["cases"]).as_json(),
        "risk_rule": as_of_version(basis.workspace, RoutingPolicy, basis.first_version).risk_rule,
    }


def _ladders(judge: Judge) -> list[dict[str, Any]]:
    """Every fit that nobody asked for, tested or not. A certificate's `step` names its ladder first."""
    fits = Ladder.objects.filter(judge__in=judge.line).order_by("id")
    shown = ("id", "created_at", "retired_at", "attempt", "labels", "after_audit", "numbers")
    return [dict(each) for each in fits.values(*shown)]


def _risk_rules(judge: Judge, policies: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those of this judge that a version of the routing policy has named."""
    adopted = {row["values"].get("risk_rule") for row in policies if row["area"] == RoutingPolicy.area} - {None}
    return [
        {
            "id": rule.pk,
            "created_at": rule.created_at,
            "labels": rule.labels,
            "advisers": [each.name for each in rule.formula.advisers.values()],
            "numbers": rule.numbers,
        }
        for rule in RiskRule.objects.filter(judge__in=judge.line, pk__in=adopted).order_by("id")
    ]


def _grounds(judge: Judge, grants: list[dict[str, Any]], since: date | None) -> list[Calibration]:
    """The calibrations from before the period that stood, one for each gold set, when its grants were issued."""
    found: dict[int, Calibration] = {}
    for grant in grants:
        if grant["kind"] in (Grant.Kind.ACTIVE, Grant.Kind.FALLBACK):
            # A first grant is issued by the transaction that stores its calibration.
            by_then = calibrations_of(judge.workspace).filter(judge=judge, created_at__lte=grant["issued_at"] + AT_ONCE)
            latest = {each.gold_version.gold_set_id: each for each in by_then.reverse() if not each.is_comparison}
            found |= {
                each.pk: each for each in latest.values() if since and timezone.localdate(each.created_at) < since
            }
    return list(found.values())


def _with_results(judge: Judge, recalls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    results = {row["id"]: row for row in recalls_of(judge.workspace).values("id", "total", *case_states())}
    return [
        {**row, **results[row["id"]], "scope": scope_in_words(row["since"], row["until"], row["slice"])}
        for row in recalls
    ]


def _report(records: dict[str, Any]) -> str:
    def with_checks(kind: str, key: str) -> list[tuple[dict[str, Any], list[dict[str, str]]]]:
        return [(each, check_rows([Check.from_json(check) for check in each[key]])) for each in records[kind]]

    tested = {
        "calibrations": with_checks("calibrations", "bounds"),
        "earlier_calibrations": with_checks("earlier_calibrations", "bounds"),
        "audits": with_checks("regression_audits", "checks"),
    }
    # One from before the gate recorded its road has only its kind.
    grants = [
        row | {"basis": Grant.Road(row["road"]).label if row["road"] else row["kind"].capitalize()}
        for row in records["grants"]
    ]
    return render_to_string("evidence/report.html", {**records, **tested, "grants": grants})
