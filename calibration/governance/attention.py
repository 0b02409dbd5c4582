"""What governance has to tell people: the judge's authority in a sentence, and what needs doing."""

from collections.abc import Iterator
from datetime import timedelta

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from calibration.governance.audits import conclusion, regression_audits_of
from calibration.governance.checklist import RestartStatus, next_restart
from calibration.governance.cutover import signed_evidence
from calibration.governance.fixed_sets import fixed_set_of, runs_of
from calibration.governance.models import Cutover, FixedRun, FixedSet, Proposal, Signature
from calibration.governance.monitors import unchecked_fingerprint, vendor_warnings, watched_judges
from calibration.runs.consequences import FAILED_THRESHOLDS
from calibration.runs.models import Calibration
from calibration.stats.drift import NOISY_FLIP_RATE, canary_p0
from judgegov.base.access.models import Workspace
from judgegov.base.ui.shell import Banner
from review.authority.state import Authority
from review.cases.slices import name_of
from review.judges.authority_models import Grant, ScopeEntry, Suspension
from review.judges.models import Judge
from review.routing.facts import current_lineup

LAPSE_WARNING = timedelta(days=7)
RECORDED_RUN_OVERDUE = timedelta(days=2)
RENEWAL = {
    Grant.Kind.PROVISIONAL.value: "Clean audits, or a passed test on a gold set, would prove it.",
    Grant.Kind.CERTIFIED.value: "Clean audits renew that right.",
    Grant.Kind.ACTIVE.value: "A clean regression audit renews it.",
    Grant.Kind.FALLBACK.value: "Only a restart gives authority back.",
}


def lapse_warning(grant: Grant) -> str:
    """From seven days before a grant lapses, what would renew it."""
    left, day = grant.expires_at - timezone.now(), timezone.localdate(grant.expires_at)
    if grant.revoked_at or left > LAPSE_WARNING:
        return ""
    when = f"{day.day} {day:%B}"
    fate = f"lapses on {when}" if left > timedelta() else f"lapsed on {when}, so every case goes to people"
    return f"The right of {grant.judge} to decide alone {fate}. {RENEWAL[grant.kind]}"


def closed_slices(judge: Judge) -> list[str]:
    closed = ScopeEntry.objects.filter(
        judge__workspace=judge.workspace_id, effect=ScopeEntry.Effect.CLOSE, withdrawn_at=None
    )
    return list(dict.fromkeys(f"“{name_of(entry.slice)}”" for entry in closed.order_by("id")))


def standing_of(authority: Authority) -> str:
    """Who decides now. A grant is not the whole answer, since the routing rules may leave its holder nothing."""
    if (grant := authority.grant) is None:
        return "Every case goes to people."
    if not authority.suspension and (member := next(iter(authority.suspended_criteria.values()), None)):
        return member_suspended(member)
    if idle := current_lineup(authority.workspace).why_idle():
        return idle
    return f"The fallback judge {grant.judge} decides meanwhile." if authority.suspension else f"{grant.judge} decides."


def member_suspended(suspension: Suspension) -> str:
    who = f"{suspension.judge}, the judge for {suspension.criterion}, is suspended"
    if suspension.stops_approvals:
        return f"{who}, so nothing is approved. The other judges' failures still count."
    return f"{who}. The others decide, but approve nothing that it fails."


def authority_banner(workspace: Workspace) -> Banner | None:
    """Whatever is not normal about the judge's authority. Every page asks this."""
    authority = Authority(workspace)
    if suspension := authority.suspension:
        text = f"Deciding alone is suspended. {suspension.explanation.rstrip('.')}. {standing_of(authority)}"
        return Banner("bad", text, reverse("restart", args=[workspace.slug]), "Restart checklist")
    if suspension := next(iter(authority.suspended_criteria.values()), None):
        text = f"{member_suspended(suspension)} {suspension.explanation}"
        return Banner("bad", text, reverse("restart", args=[workspace.slug]), "Restart checklist")
    if (grant := authority.newest_grant) is None:
        return None
    governance = reverse("governance", args=[workspace.slug])
    if grant.revoked_at:
        has_missed = grant.revoked_for == FAILED_THRESHOLDS
        why = f"{grant.judge} missed the thresholds" if has_missed else "No judge may decide alone"
        return Banner("warn", f"{why}, so every case goes to people.", governance)
    if warning := lapse_warning(grant):
        return Banner("warn", warning, governance)
    if grant.kind == Grant.Kind.PROVISIONAL:
        text = f"{grant.judge} is {why_provisional(grant)}: it decides alone on an owner's word, for now."
        return Banner("info", text, reverse("judge-calibrate", args=[workspace.slug, grant.judge_id]), "Calibrate")
    return None


def why_provisional(grant: Grant) -> str:
    return render_to_string("calls/uncalibrated.html", {"judge": grant.judge})


def attention(authority: Authority) -> list[Banner]:
    """What waits for an owner, most urgent first. The state of the grant itself is `authority_banner`."""

    def url(name: str, *args: int) -> str:
        return reverse(name, args=[workspace.slug, *args])

    items, workspace = [], authority.workspace
    if (suspension := next_restart(authority)) and (step := RestartStatus(suspension).next_step):
        items.append(Banner("bad", f"The restart waits for {step.who}.", url("restart"), "Open the checklist"))
    proposal = Proposal.objects.filter(workspace=workspace).select_related("judge").order_by("id").last()
    if proposal and _waits(proposal):
        text = f"A switch to {proposal.judge} is proposed, and not yet signed by both owners."
        items.append(Banner("warn", text, url("judge-compare", proposal.judge_id), "Read it"))
    items += [Banner("warn", each.text, url("judge-vendor", each.judge.pk)) for each in vendor_warnings(workspace)]
    if grant := authority.unrevoked_grant:
        if fixed_set := fixed_set_of(workspace):
            items += [item for judge in watched_judges(grant) for item in _about_canary(judge, fixed_set)]
        else:
            text = "To notice soon when the judge changes, choose a fixed set of cases that it judges again and again."
            items.append(Banner("info", text, url("drift"), "Choose one"))
    for audit in regression_audits_of(workspace).filter(finished_at=None):
        text = f"A regression audit of {audit.judge} is under way. {conclusion(audit)}"
        items.append(Banner("info", text, url("regression-audit", audit.pk)))
    return items


def _about_canary(judge: Judge, fixed_set: FixedSet) -> Iterator[Banner]:
    runs, slug = runs_of(judge, fixed_set), judge.workspace.slug
    audits = reverse("judge-audits", args=[slug, judge.pk])
    if judge.is_recorded and not runs.filter(created_at__gt=timezone.now() - RECORDED_RUN_OVERDUE).exists():
        text = f"No fresh judgments of the fixed set have come from {judge} in the last two days."
        yield Banner("info", text, audits, "How to send them")
    if unchecked_fingerprint(judge):
        text = f"The vendor's build for {judge} has changed, and the canary has not run on it yet."
        yield Banner("warn", text, reverse("drift", args=[slug]))
    repeat = runs.filter(part=FixedRun.Part.REPEAT).first()
    if repeat and canary_p0(len(repeat.flipped), repeat.n) >= NOISY_FLIP_RATE:
        text = (
            f"{judge} changed {len(repeat.flipped)} of {repeat.n} verdicts in its reference repeat, "
            "so the canary is weak. If it has drifted already, a regression audit will show it."
        )
        yield Banner("warn", text, audits, "Start one")


def _waits(proposal: Proposal) -> bool:
    """A cutover, a refusal or a new calibration ends it."""
    return not (
        Cutover.objects.filter(workspace=proposal.workspace_id, created_at__gte=proposal.created_at).exists()
        or Signature.objects.filter(evidence=signed_evidence(proposal), refused=True).exists()
        or Calibration.objects.filter(judge=proposal.judge_id, created_at__gt=proposal.created_at).exists()
    )
