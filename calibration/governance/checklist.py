"""Where a suspended workspace stands on its way to a restart."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from functools import cached_property

from django.utils import timezone

from calibration.governance.audits import check_run, regression_audits_of
from calibration.governance.blind_review import grounds_of_audit, waiting_cases
from calibration.governance.fixed_sets import fixed_set_of, runs_of
from calibration.governance.models import Cutover, FixedRun, Reference, RegressionAudit, RestartRequest, Signature
from calibration.governance.policy import GovernancePolicy
from calibration.governance.signing import Signatures, signatures_on
from calibration.runs.consequences import qualifying
from calibration.runs.models import Calibration
from calibration.runs.wording import describe, explained_title, plural
from calibration.stats.gates import Check, Result, combine
from calibration.stats.regression import RegressionLimits
from judgegov.base.audit.digests import digest_of
from judgegov.base.policies.queries import current
from review.authority.gate import obstacles
from review.authority.grounds import Grounds
from review.authority.state import Authority, objections, was_active
from review.judges.authority_models import Grant, Objection, Suspension
from review.judges.models import Judge, JudgeState, Judgment

OWNERS = {"evaluation_owner": "evaluation owner", "risk_owner": "model-risk owner"}


# The restart checklist: facts in, each step with its state and who is next out.


class StepState(StrEnum):
    DONE = "done"
    OPEN = "open"
    RUNNING = "running"
    FAILED = "failed"
    LATER = "later"


@dataclass(frozen=True)
class RestartStep:
    key: str
    title: str
    state: StepState
    text: str
    who: str = ""


@dataclass(frozen=True)
class RegressionAuditPart:
    """One half of the audit. `result` is None until it has been checked."""

    result: Result | None = None
    text: str = ""
    who: str = ""


@dataclass(frozen=True)
class RestartFacts:
    cause: str = ""
    judge_problem: str = ""
    # None where no audit that was begun after the cause is under way or has a result.
    fixed_set: RegressionAuditPart | None = None
    blind_review: RegressionAuditPart | None = None
    outdated: str = ""
    signed_by: Mapping[str, str] = field(default_factory=dict)
    refusal: str = ""


def checklist(facts: RestartFacts) -> list[RestartStep]:
    """Steps are taken in order, except that the two halves of the audit, and the signatures, run side by side."""
    steps = [_cause(facts)]
    caused = steps[0].state == StepState.DONE
    steps += [
        _audit_half("fixed_set", "Clean regression audit on the fixed set", facts.fixed_set, facts.outdated, caused),
        _audit_half("blind_review", "Clean blind human review", facts.blind_review, "", caused),
    ]
    ready = all(step.state == StepState.DONE for step in steps)
    return steps + [_signature(role, facts, ready) for role in OWNERS]


def ready_to_sign(steps: list[RestartStep]) -> bool:
    return all(step.state == StepState.DONE for step in steps if step.key not in OWNERS)


def _cause(facts: RestartFacts) -> RestartStep:
    title = "Recorded cause, judge and scope"
    if not facts.cause:
        return RestartStep("cause", title, StepState.OPEN, "Find out what went wrong, and record it.", "an owner")
    if facts.judge_problem:
        return RestartStep("cause", title, StepState.FAILED, facts.judge_problem, "an owner")
    return RestartStep("cause", title, StepState.DONE, facts.cause)


def _audit_half(key: str, title: str, part: RegressionAuditPart | None, outdated: str, caused: bool) -> RestartStep:
    if not caused:
        return RestartStep(key, title, StepState.LATER, "It counts only if it is begun after the cause is recorded.")
    if part is None:
        return RestartStep(key, title, StepState.OPEN, "Start the regression audit for this restart.", "an owner")
    if part.result is None:
        return RestartStep(key, title, StepState.RUNNING, part.text, part.who)
    if part.result != Result.PASS or outdated:
        return RestartStep(key, title, StepState.FAILED, f"{outdated or part.text} Start another audit.", "an owner")
    return RestartStep(key, title, StepState.DONE, part.text)


def _signature(role: str, facts: RestartFacts, ready: bool) -> RestartStep:
    title = f"Signature of the {OWNERS[role]}"
    if not ready:
        return RestartStep(role, title, StepState.LATER, "Given in the browser, once the evidence is clean.")
    if facts.refusal:
        return RestartStep(role, title, StepState.FAILED, facts.refusal, "an owner, to revise the request")
    if role in facts.signed_by:
        return RestartStep(role, title, StepState.DONE, facts.signed_by[role])
    text = "The two signatures must come from two different people."
    return RestartStep(role, title, StepState.OPEN, text, f"the {OWNERS[role]}")


def grant_kind(judge: Judge) -> Grant.Kind:
    """A judge gets the standing that it has earned, and a successor that of the judge it replaces."""
    authority = Authority(judge.workspace)
    if judge.criterion:  # It gets no grant of its own, and is held to an active judge's standard.
        return Grant.Kind.ACTIVE
    if (before := authority.last_own_grant) and before.kind == Grant.Kind.ACTIVE and judge != authority.live:
        return Grant.Kind.ACTIVE
    promoted = Cutover.objects.filter(judge=judge).exclude(calibrations=[]).exists()
    return Grant.Kind.ACTIVE if promoted or was_active(judge) or qualifying(judge) else Grant.Kind.PROVISIONAL


def judge_problem(suspension: Suspension, judge: Judge, *, vendor_update: bool) -> str:
    """Why this judge can't be the one that a restart gives authority to."""
    state, is_live = JudgeState.objects.get(judge=judge), judge == Authority(suspension.workspace).incumbent(judge)
    if state.criterion != suspension.criterion:
        return f"{judge} does not answer for {suspension.criterion or 'the whole case'}."
    if state.mode == JudgeState.Mode.RETIRED:
        return f"{judge} is retired."
    # The restart's own audit answers a failed one.
    if failed := objections(judge, grant_kind(judge), apart_from=Objection.REGRESSION_AUDIT):
        return f"{failed[0]} A restart needs a judge that does not: promote another, or calibrate it anew."
    if not vendor_update:
        return (
            ""
            if is_live
            else f"{judge} is not the live judge. Promote it first, or name it as a vendor update's successor."
        )
    if judge == suspension.judge:
        return f"After a vendor update {judge} is no longer the judge that was tested. Name a successor."
    if not is_live and suspension.served_model and state.pinned_model not in ("", suspension.served_model):
        return (
            f"The successor must be pinned to {suspension.served_model}, and {judge} is pinned to {state.pinned_model}."
        )
    return ""


def next_restart(authority: Authority) -> Suspension | None:
    """Suspensions are answered one at a time: the one last worked on, or else a member's, since the team needs them."""
    waiting = [*authority.suspended_criteria.values(), *filter(None, [authority.suspension])]
    if len(waiting) > 1 and (request := RestartRequest.objects.filter(suspension__in=waiting).order_by("id").last()):
        return request.suspension
    return next(iter(waiting), None)


class RestartStatus:
    def __init__(self, suspension: Suspension) -> None:
        self.suspension, self.workspace = suspension, suspension.workspace
        requests = RestartRequest.objects.filter(suspension=suspension).select_related("judge__state", "created_by")
        self.request = requests.order_by("id").last()
        self.audits: list[RegressionAudit] = []
        if self.request:
            since = regression_audits_of(self.workspace).filter(created_at__gte=self.request.cause_recorded_at)
            self.audits = list(since.filter(judge=self.request.judge).exclude(result=RegressionAudit.CANCELLED))
        # Only a restart's audit has a blind review of its own, with no rating from before the cause.
        self.audit = next((each for each in self.audits if each.trigger == RegressionAudit.Trigger.RESTART), None)

    @cached_property
    def grant_kind(self) -> Grant.Kind:
        assert self.request is not None
        return grant_kind(self.request.judge)

    @cached_property
    def grounds(self) -> Grounds | None:
        return grounds_of_audit(self.audit) if self.audit and self.audit.blind_checks else None

    @cached_property
    def other_audits(self) -> list[RegressionAudit]:
        """Signers see every attempt, so that an audit can't be cancelled or repeated unseen until one is clean."""
        attempts = regression_audits_of(self.workspace).filter(created_at__gte=self.suspension.created_at)
        attempts = attempts.filter(judge__state__criterion=self.suspension.criterion)
        return [each for each in attempts if each != self.audit]

    @cached_property
    def refusals(self) -> list[Signature]:
        """New evidence lifts a refusal, but the next signer should know of it."""
        signed = Signature.objects.filter(workspace=self.workspace, subject=Signature.Subject.RESTART)
        refused = signed.filter(refused=True, created_at__gte=self.suspension.created_at)
        return list(refused.select_related("created_by").order_by("-id"))

    @cached_property
    def later_runs(self) -> list[FixedRun]:
        if not (self.audit and self.audit.fixed_run_id):
            return []
        runs = runs_of(self.audit.judge, self.audit.fixed_set)
        return list(runs.filter(pk__gt=self.audit.fixed_run_id, part=FixedRun.Part.CANARY))

    @cached_property
    def evidence(self) -> str:
        """The digest that signatures are given on. Anything new about the judge changes it."""
        if self.request is None:
            return ""
        judge, state = self.request.judge, self.request.judge.state
        calibration = Calibration.objects.filter(judge=judge).order_by("id").values_list("id", flat=True).last()
        return digest_of(
            [
                "restart",
                [self.request.pk, self.request.cause, judge.pk, self.request.impacts, self.request.domains],
                [[each.pk, each.result, each.fixed_set_checks, each.blind_checks] for each in self.audits],
                [run.pk for run in self.later_runs],
                [state.pinned_model, calibration, self.grant_kind],
            ]
        )

    @cached_property
    def signatures(self) -> Signatures:
        return signatures_on(self.workspace, self.evidence)

    @cached_property
    def steps(self) -> list[RestartStep]:
        if self.request is None:
            return checklist(RestartFacts())
        refusal = self.signatures.refusal
        facts = RestartFacts(
            cause=self.request.cause,
            judge_problem=judge_problem(self.suspension, self.request.judge, vendor_update=self.request.vendor_update),
            fixed_set=self._fixed_set(self.audit) if self.audit else None,
            blind_review=self._blind_review(self.audit) if self.audit else None,
            outdated=self._outdated(self.audit) if self.audit else "",
            signed_by={role: f"Signed by {each.created_by}." for role, each in self.signatures.given.items()},
            refusal=f"{refusal.created_by} refused: {refusal.reason}" if refusal else "",
        )
        return checklist(facts)

    @property
    def ready(self) -> bool:
        return ready_to_sign(self.steps)

    @property
    def reference_is_new(self) -> bool:
        references = Reference.objects.filter(created_at__gt=self.suspension.created_at)
        return bool(self.audit and references.filter(judge=self.audit.judge, fixed_set=self.audit.fixed_set).exists())

    @property
    def next_step(self) -> RestartStep | None:
        return next((step for step in self.steps if step.who), None)

    def _fixed_set(self, audit: RegressionAudit) -> RegressionAuditPart:
        if audit.fixed_set_checks or audit.finished_at:
            return _checked(audit.fixed_set_checks)
        if audit.judge.is_recorded:
            return RegressionAuditPart(
                text=f"Waiting for fresh judgments of the fixed set by {audit.judge}.", who="the pipeline"
            )
        return RegressionAuditPart(text=f"{audit.judge} is being called on the fixed set.", who="the judge")

    def _blind_review(self, audit: RegressionAudit) -> RegressionAuditPart:
        if audit.blind_checks or audit.finished_at:
            return _checked(audit.blind_checks)
        waiting = waiting_cases(audit).count()
        return RegressionAuditPart(
            text=f"{plural(waiting, 'case')} of {audit.blind_cases.count()} still to resolve.", who="reviewers"
        )

    def _outdated(self, audit: RegressionAudit) -> str:
        """Why an audit that was clean no longer counts."""
        if audit.result != Result.PASS or audit.finished_at is None:
            return ""
        policy, pinned = (
            current(self.workspace, GovernancePolicy),
            JudgeState.objects.get(judge=audit.judge).pinned_model,
        )
        served = Judgment.objects.filter(judge=audit.judge, created_at__gte=audit.created_at)
        if timezone.now() > audit.finished_at + timedelta(days=policy.audit_every_days):
            return f"The regression audit is more than {policy.audit_every_days} days old."
        if policy.limits != RegressionLimits(**audit.limits) or fixed_set_of(self.workspace) != audit.fixed_set:
            return "The limits or the fixed set have changed since the audit."
        if served.exclude(served_model__in=["", pinned]).exists():
            return f"A model other than {pinned} has answered for {audit.judge} since the regression audit began."
        if self.request and self.request.vendor_update and self.suspension.served_model and not pinned:
            return f"{audit.judge} is not pinned: none of its judgments names the model that served it."
        later = [check for run in self.later_runs for check in check_run(run, policy.limits)]
        later += [check for each in self.audits if each.pk > audit.pk for check in each.checks]
        if any(check.result == Result.FAIL for check in later):
            return "A later run or regression audit breached a limit."
        return " ".join(obstacles(audit.judge, self.grant_kind, self.grounds))


def _checked(stored: list[dict]) -> RegressionAuditPart:
    checks = [Check.from_json(fields) for fields in stored]
    result = combine(check.result for check in checks)
    telling = [check for check in checks if check.result == result]
    text = "\n".join(f"{explained_title(check)}: {describe(check)}" for check in telling)
    return RegressionAuditPart(result, text or "The regression audit ended before this half was checked.")
