from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

from django.db import transaction

from calibration.bias import length, lineage, position, reasons, style
from calibration.bias.models import BiasAudit, ReasonMark, ReferenceAnswer, Rewrite
from calibration.bias.probes import judge_both_forms
from calibration.bias.queries import hidden_cases
from calibration.bias.sample import Sample, choose_cases, heard_sample
from calibration.gold.models import GoldVersion
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.jobs.actions import start_job
from judgegov.base.jobs.models import State
from judgegov.base.jobs.tasks import Work, finish_job
from review.cases.models import CaseText
from review.judges.actions import require_repeats
from review.judges.models import Judge, Judgment
from review.routing.facts import lineage_of

Kind = BiasAudit.Kind
# Each has `prepare`, which queues the calls that it needs, and `report`.
AUDITS: dict[str, ModuleType] = {
    Kind.POSITION: position,
    Kind.LENGTH: length,
    Kind.STYLE: style,
    Kind.LINEAGE: lineage,
    Kind.REASONS: reasons,
}
DEFAULT_SIZE, MAX_SIZE = 200, 1000
MOST_LOST_TO_CLEAR = 0.1
MAX_ANSWER_CHARACTERS = 100_000


class Shortened(NamedTuple):
    case: str
    answer: str
    reference: str = ""


def start_bias_audit(
    *,
    actor: Actor,
    judge: Judge,
    kind: str,
    gold_version: GoldVersion | None = None,
    size: int = DEFAULT_SIZE,
    second_judge: Judge | None = None,
) -> BiasAudit:
    """Audit a judge on a gold version, or without one on the newest traffic."""
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    if judge.colleagues:
        raise Refused(f"{judge} is a {judge.kind}. Audit one of its judges.", field="judge")
    if kind == Kind.POSITION and not workspace.is_pairwise:
        raise Refused("Position is audited on pairs, and this workspace has single answers.", field="kind")
    if kind == Kind.REASONS and not gold_version:
        raise Refused("Reasons are compared with the expert's, so they are audited on a gold set.", field="gold_set")
    if second_judge:
        _check_second_judge(judge, kind, second_judge)
    # Audits that compare the judge with people take the labelled traffic, where there is any.
    case_ids = choose_cases(workspace, gold_version, size, labelled=kind != Kind.POSITION) or choose_cases(
        workspace, gold_version, size, labelled=False
    )
    audit = BiasAudit(judge=judge, kind=kind, gold_version=gold_version, second_judge=second_judge, case_ids=case_ids)
    return _start(actor, audit)


def repeat_bias_audit(*, actor: Actor, audit: BiasAudit) -> BiasAudit:
    """The same test on the same cases. Position and probes call the judge afresh; the rest reads its judgments."""
    require(actor, Ability.MANAGE, audit.judge.workspace)
    same = {name: getattr(audit, name) for name in ("judge", "kind", "gold_version", "second_judge", "case_ids")}
    return _start(actor, BiasAudit(**same))


@transaction.atomic
def _start(actor: Actor, audit: BiasAudit) -> BiasAudit:
    sample = Sample(audit)
    if not sample.cases:
        raise Refused("There are no cases to audit there. Import some, or choose another set.", field="gold_set")
    audit.created_by = actor.user
    title = f"Bias audit of {audit.judge} ({audit.get_kind_display().lower()})"
    audit.job = start_job(actor, audit.judge.workspace, "bias_audit", title)
    audit.save()
    record(actor, "bias_audit.started", audit.judge.workspace, audit, judge=audit.judge_id, kind=audit.kind)
    AUDITS[audit.kind].prepare(actor, sample)
    return advance(audit.pk)


def _check_second_judge(judge: Judge, kind: str, second: Judge) -> None:
    if kind == Kind.LENGTH:
        if judge.is_recorded or second.is_recorded:
            raise Refused("The shortening probe needs judges that can be called.", field="second_judge")
    elif kind == Kind.LINEAGE:
        table = lineage.lineage_table(judge.workspace)
        if lineage_of(second, table) in ("", lineage_of(judge, table)):
            raise Refused("The hold-out needs a judge of another, known model family.", field="second_judge")
    else:
        raise Refused("Only the length and model family audits use a second judge.", field="second_judge")


class BiasAuditing(Work):
    queue = "short"

    def run(self) -> None:
        advance(self.job.bias_audit.pk)


def _report_again(audit: BiasAudit) -> BiasAudit:
    audit.job.move((State.FINISHED,), State.QUEUED)
    return advance(audit.pk)


def _locked(audit_id: int) -> BiasAudit:
    return BiasAudit.objects.select_for_update(no_key=True).get(pk=audit_id)


@transaction.atomic
def advance(audit_id: int) -> BiasAudit:
    """Write the report, if the audit waits for no more calls."""
    audit = _locked(audit_id)
    if not audit.job.is_active or audit.job.children.unfinished().exists():
        return audit
    judge = audit.judge
    if audit.kind == Kind.LENGTH:
        length.adopt_shortenings(audit)
    sample, lost = heard_sample(audit)
    report = AUDITS[audit.kind].report(sample)
    if lost > MOST_LOST_TO_CLEAR and report.finding != "biased":
        report.finding = "insufficient_evidence"
        report.conclusion = f"{lost:.0%} of its calls failed, so it shows nothing. Repeat it once they get through."
    elif lost:
        report.conclusion += f" The {lost:.0%} of its calls that failed are left out."
    audit.finding, audit.conclusion, audit.report = report.finding, report.conclusion, report.model_dump(mode="json")
    audit.save()
    finish_job(audit.job)
    record(SYSTEM, "bias_audit.reported", judge.workspace, audit, judge=judge.pk, finding=audit.finding)
    if audit.kind == Kind.POSITION and position.is_noisy(report.figure("noise")):
        require_repeats(actor=SYSTEM, judge=judge, repeats=position.REPEATS)
    if audit.finding == "biased":
        text, path = f"{judge.name}: {audit.conclusion}", f"judges/bias/{audit.pk}/"
        notify(judge.workspace, to=Ability.GOVERN, kind="bias_found", key=audit.pk, text=text, path=path)
    return audit


@transaction.atomic
def supply_shortened(*, actor: Actor, audit: BiasAudit, answers: Sequence[Shortened]) -> list[Rewrite]:
    """Add shortened answers that were made elsewhere. Like a model's, they wait for a person's check."""
    workspace = audit.judge.workspace
    require(actor, Ability.MANAGE, workspace)
    if audit.kind != Kind.LENGTH or audit.judge.is_recorded:
        raise Refused("Shortened answers belong to the length audit of a judge that can be called.")
    audit = _locked(audit.pk)
    visible = set(Sample(audit).cases) - hidden_cases(actor, workspace, audit.case_ids)
    rewrites = []
    for name, answer, reference in answers:
        text = CaseText.objects.filter(case__workspace=workspace, case__external_id=name).first()
        if text is None or text.case_id not in visible:
            raise Refused(f"The case “{name}” is not among this audit's.", field="case")
        rewrite = audit.rewrites.filter(case=text.case_id).first() or length.start_rewrite(audit, text)
        if rewrite.checked_by_id:
            raise Conflict(f"A shortened answer for “{name}” has been checked already.", field="case")
        length.offer_shortened(rewrite, answer.strip())
        if rewrite.state == Rewrite.State.FAILED:
            which = f"answer {rewrite.side.upper()}, the longer one" if workspace.is_pairwise else "its answer"
            raise Refused(f"For “{name}”, give a text that is shorter than {which}.", field="answer")
        _keep_reference(rewrite, reference)
        rewrites.append(rewrite)
    record(actor, "rewrites.supplied", workspace, audit, count=len(rewrites))
    return rewrites


@transaction.atomic
def check_shortened(*, actor: Actor, rewrite: Rewrite, ground_kept: bool, reference: str) -> None:
    """A person compares a shortened answer with a reference answer. Only then is the judge asked."""
    workspace = rewrite.audit.judge.workspace
    require(actor, Ability.MANAGE, workspace)
    audit = _locked(rewrite.audit_id)
    rewrite.refresh_from_db()
    if hidden_cases(actor, workspace, [rewrite.case_id]):
        raise NotFound("That case is erased, or hidden from you.")
    if rewrite.state != Rewrite.State.UNCONFIRMED:
        raise Conflict("This shortened answer does not wait for a check.")
    _keep_reference(rewrite, reference)
    if ground_kept and not ReferenceAnswer.objects.filter(rewrite=rewrite).exists():
        raise Refused("Give the reference answer that you checked it against.", field="reference")
    rewrite.checked_by = actor.person
    rewrite.state = Rewrite.State.SAME_CONTENT if ground_kept else Rewrite.State.CHANGED
    rewrite.cause = "" if ground_kept else "A person found that it lost needed ground."
    rewrite.save()
    record(actor, "rewrite.checked", workspace, rewrite, ground_kept=ground_kept)
    judge_both_forms(actor, audit, [rewrite] if ground_kept else [])
    _report_again(audit)


def _keep_reference(rewrite: Rewrite, answer: str) -> None:
    if answer.strip():
        ReferenceAnswer.stored.update_or_create(
            rewrite=rewrite, case_id=rewrite.case_id, defaults={"answer": answer.strip()}
        )


@transaction.atomic
def mark_reason(*, actor: Actor, audit: BiasAudit, judgment_id: int, is_right: bool) -> BiasAudit:
    workspace = audit.judge.workspace
    require(actor, Ability.MANAGE, workspace)
    judgment = Judgment.objects.filter(pk=judgment_id, judge=audit.judge, case__in=audit.case_ids).first()
    if audit.kind != Kind.REASONS or not judgment or hidden_cases(actor, workspace, [judgment.case_id]):
        raise NotFound("That judgment is not part of this audit of reasons.")
    audit = _locked(audit.pk)
    ReasonMark.objects.update_or_create(judgment=judgment, user=actor.person, defaults={"is_right": is_right})
    record(actor, "reason.marked", workspace, judgment, is_right=is_right)
    return _report_again(audit)
