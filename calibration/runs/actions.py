from collections.abc import Callable
from dataclasses import asdict

from django.db import transaction

from calibration.agreement.actions import open_tasks
from calibration.gold.models import GoldVersion
from calibration.gold.queries import require_unsealed, usable_cases
from calibration.runs.consequences import apply_thresholds
from calibration.runs.models import Calibration, CalibrationRequest
from calibration.runs.observing import observe_gold
from calibration.runs.queries import candidates_tried, latest_calibration, waiting_requests
from calibration.runs.wording import summarise
from calibration.stats.promotion import Thresholds, compare
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Refused
from judgegov.base.jobs.actions import start_job
from judgegov.base.jobs.models import ACTIVE, Job, State
from judgegov.base.jobs.tasks import Work, finish_job
from judgegov.base.policies.queries import as_of_version, current_version
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.calls.batches import fill_missing
from review.calls.runner import see_through
from review.cases.queries import lock_cases
from review.judges.homework import homework_among
from review.judges.models import Judge
from review.judges.queries import judges_of
from review.judges.storing import settle


def calibrate(
    *,
    actor: Actor,
    judge: Judge,
    version: GoldVersion,
    baseline: Judge | None = None,
    report: Callable[[str], None] | None = None,
) -> Calibration:
    """Make any missing calls here and now, and return the snapshot."""
    request = request_calibration(actor=actor, judge=judge, version=version, baseline=baseline)
    see_through(request.job, report)
    return complete(request, actor)


def request_calibration(
    *,
    actor: Actor,
    judge: Judge,
    version: GoldVersion,
    baseline: Judge | None = None,
    may_grant: bool = True,
    parent: Job | None = None,
) -> CalibrationRequest:
    """Fix the limits and queue the judges' missing calls. With none to make, the request has its snapshot already.

    Without `may_grant`, that snapshot gives the judge no authority, however good it is.
    """
    request = _open_request(actor, judge, version, baseline, may_grant, parent)
    if not request.job.children.unfinished().exists():
        request.calibration = complete(request, actor)
    return request


@transaction.atomic
def _open_request(
    actor: Actor, judge: Judge, version: GoldVersion, baseline: Judge | None, may_grant: bool, parent: Job | None
) -> CalibrationRequest:
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    lock(Lock.CONFIGURATION, workspace.pk)
    if baseline == judge:
        raise Refused("A judge is compared with another judge.", field="baseline")
    if baseline and baseline.criterion != judge.criterion:
        raise Refused(f"{baseline} and {judge} don't answer for the same criterion.", field="baseline")
    live = Authority(workspace).incumbent(judge)
    if baseline := None if baseline == live else baseline:
        require_unsealed(version.gold_set)
    under_way = waiting_requests().filter(judge=judge, gold_version=version, baseline=baseline, job__state__in=ACTIVE)
    if request := under_way.exclude(job__children__state__in=[State.STOPPED, State.CANCELLED]).first():
        return request
    case_ids = list(usable_cases(version).values_list("case_id", flat=True))
    if not case_ids:
        raise Refused(f"Every case of {version} has expired or lost its gold right.", field="gold")
    if not (case_ids := sorted(set(case_ids) - homework_among(case_ids, judge, baseline or live))):
        raise Refused(f"Every case of {version} shaped one of these judges, so none can test them.", field="gold")
    tried, allowed = candidates_tried(version), version.gold_set.sealed_attempts
    if allowed is not None and judge != live and judge.pk not in tried and len(tried) >= allowed:
        raise Refused(f"The sealed set “{version.gold_set}” has had all {allowed} of its attempts.", field="gold")
    title, arguments = f"Calibrating {judge} on {version}", {"may_grant": may_grant}
    request = CalibrationRequest.objects.create(
        job=start_job(actor, workspace, "calibration", title, arguments=arguments, parent=parent),
        workspace=workspace,
        judge=judge,
        gold_version=version,
        policy_version=current_version(workspace, PromotionPolicy)[1],
        baseline=baseline,
        is_attempt=judge != live,
        created_by=actor.user,
    )
    record(actor, "calibration.requested", workspace, request, judge=judge.pk, gold_version=version.pk)
    for called in dict.fromkeys([*(baseline or live or judge).voices, *judge.voices]):
        fill_missing(actor=actor, judge=called, case_ids=case_ids, purpose="calibration", parent=request.job)
    return request


class Calibrating(Work):
    queue = "short"

    def run(self) -> None:
        complete(self.job.calibration_request)


def complete(request: CalibrationRequest, actor: Actor = SYSTEM) -> Calibration:
    """Score a request whose calls are made. Unchanged evidence gives the snapshot that it gave before."""
    open_tasks(request.workspace)
    with transaction.atomic():
        request = CalibrationRequest.objects.select_for_update().get(pk=request.pk)
        if request.calibration:
            return request.calibration
        judge = judges_of(request.workspace).get(pk=request.judge_id)
        _settle(judge, request.gold_version)
        calibration = observe_gold(judge, request.gold_version, request.policy_version, request.baseline)
        before = latest_calibration(judge, request.gold_version)
        if before and (before.evidence, before.mode) == (calibration.evidence, calibration.mode):
            calibration = before
        else:
            _store(actor, calibration, request)
        request.calibration = calibration
        request.save(update_fields=["calibration"])
        apply_thresholds(calibration, may_grant=request.job.arguments["may_grant"])
        finish_job(request.job)
        return calibration


def _settle(judge: Judge, version: GoldVersion) -> None:
    """Routing does this for traffic, and no gold case is routed."""
    if judge.colleagues:
        lock_cases(case_ids := list(usable_cases(version).values_list("case_id", flat=True)))
        settle(judge, case_ids)


def _store(actor: Actor, calibration: Calibration, request: CalibrationRequest) -> None:
    workspace, limits = calibration.workspace, Thresholds(**calibration.limits)
    ours, theirs = calibration.observations(), calibration.observations("baseline")
    pairwise = workspace.is_pairwise
    partial = len(ours) < len(calibration.observed) or bool(calibration.checks.keys() & {"other_model", "unrated"})
    route = as_of_version(workspace, PromotionPolicy, request.policy_version).not_worse(pairwise=pairwise)
    gate = compare(ours, theirs, limits, pairwise=pairwise, partial=partial)
    lenient = compare(ours, theirs, limits, pairwise=pairwise, partial=partial, not_worse=route)
    calibration.checks |= {
        "thresholds": [asdict(check) for check in gate.thresholds],
        "beats_baseline": asdict(gate.beats_baseline),
        "not_worse": asdict(lenient.beats_baseline),
        "no_more_missed_failures": asdict(gate.no_more_missed_failures),
    }
    tried = candidates_tried(request.gold_version)
    if calibration.is_candidate and request.judge_id in tried:
        calibration.attempt = tried.index(request.judge_id) + 1
    calibration.created_by, calibration.summary = request.created_by, summarise(calibration)
    calibration.save()
    facts = {"judge": calibration.judge_id, "gold_version": calibration.gold_version_id, "outcome": calibration.outcome}
    record(actor, "calibration.stored", workspace, calibration, attest={Calibration: [calibration.pk]}, **facts)
