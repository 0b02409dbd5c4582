"""Puts the certificates of earlier releases through the gate, once, right after the migrations.

It needs today's code and a whole schema, which a migration itself does not have.
"""

from typing import Any

from django.db import transaction
from django.utils import timezone

from calibration.trust.certificates import end, follow_certificates, issue, tell
from calibration.trust.evidence import Evidence
from calibration.trust.kept_evidence import present_evidence
from calibration.trust.left_out import Closings
from calibration.trust.models import Certificate
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Progress, leak_target, leaks
from calibration.trust.slices import verdicts_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.policies.queries import current
from review.cases.slices import name_of


def retest_certificates(plan: Any = (), **_: Any) -> None:
    if not plan:
        return
    untested = Certificate.objects.filter(grounds__isnull=True, ended_at=None, expires_at__gt=timezone.now())
    for workspace in Workspace.objects.filter(pk__in=untested.values("workspace")):
        with present_evidence(workspace) as evidence, transaction.atomic():
            for certificate in untested.filter(workspace=workspace, basis=evidence.basis.key).order_by("id"):
                _retest(certificate, evidence, current(workspace, TrustPolicy))
            follow_certificates(workspace)


def _retest(old: Certificate, evidence: Evidence, policy: TrustPolicy) -> None:
    """The first release certified passes and fails together. Each keeps the certificate if its own audits earn it."""
    workspace, closings, kept = evidence.basis.workspace, Closings(evidence), []
    end(SYSTEM, old, Certificate.Ending.RETESTED)
    for verdict in [{"verdict": old.verdict}] if old.verdict else verdicts_of(workspace):
        slice_, target = {**old.slice, **verdict}, policy.target(old.slices_tested, verdict)
        audits, left_out = evidence.sample(closings.claimed(slice_), old.after_audit), closings.left_out(slice_)
        leaking = leaks(evidence, slice_, leak_target(workspace, policy), left_out, old.after_audit)
        tested = Progress(evidence, old.declaration, old, slice_, old.after_audit, audits, target, leaking, left_out)
        if tested.certifies:
            issue(evidence.basis, tested, policy, old.expires_at)
            kept.append(f"“{name_of(slice_)}”")
    tell(old, "certificate_withdrawn", f"was tested again. It holds for {' and '.join(kept) or 'nothing'}.")
