from collections.abc import Collection, Sequence
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from calibration.bias.models import BiasAudit, ReferenceAnswer, Rewrite
from calibration.bias.report import BiasExhibit, BiasReport, BiasSide
from calibration.gold.models import GoldText
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound
from review.calls.materials import last_turn
from review.calls.models import CallText, Variant
from review.cases.claims import points_lost
from review.cases.content import plain
from review.cases.models import Case, CaseText, readable
from review.judges.models import Judge, JudgmentText
from review.labels.blindness import masked


def audits_in(workspace: Workspace) -> QuerySet[BiasAudit]:
    audits = BiasAudit.objects.filter(judge__workspace=workspace).defer("report")
    return audits.select_related("judge__state", "gold_version__gold_set").order_by("-id")


def get_audit(workspace: Workspace, pk: int) -> BiasAudit:
    if audit := audits_in(workspace).filter(pk=pk).first():
        return audit
    raise NotFound("There is no such bias audit in this workspace.")


def get_rewrite(workspace: Workspace, pk: int) -> Rewrite:
    if rewrite := Rewrite.objects.filter(pk=pk, contrast="length", audit__judge__workspace=workspace).first():
        return rewrite
    raise NotFound("There is no such shortened answer in this workspace.")


def latest_audits(judge: Judge, until: date | None = None) -> dict[str, BiasAudit]:
    """The audit of each kind that stands: the newest, except that one which shows nothing undoes no finding."""
    standing: dict[str, BiasAudit] = {}
    found = audits_in(judge.workspace).filter(judge=judge, created_at__date__lte=until or date.max)
    for audit in found.exclude(finding="").order_by("kind", "id"):
        if audit.kind not in standing or _supersedes(audit, standing[audit.kind]):
            standing[audit.kind] = audit
    return standing


def _supersedes(audit: BiasAudit, earlier: BiasAudit) -> bool:
    if earlier.finding == "biased" and audit.finding == "clear":
        return _tests(earlier, "biased") <= _tests(audit, "clear")
    return audit.finding != "insufficient_evidence" or earlier.finding == audit.finding


def _tests(audit: BiasAudit, finding: str) -> set[str]:
    return {figure.key for figure in BiasReport.model_validate(audit.report).figures if figure.finding == finding}


def hidden_cases(actor: Actor, workspace: Workspace, case_ids: Collection[int]) -> set[int]:
    """Those that this person may still have to rate, and those that are sealed or gone."""
    shown = Case.objects.filter(any_of("id", case_ids), readable(timezone.now()), sealed=False)
    return set(case_ids) - set(shown.exclude(masked(actor, workspace)).values_list("id", flat=True))


def visible_report(actor: Actor, audit: BiasAudit) -> BiasReport | None:
    """The stored figures, naming only the cases that this person may see."""
    if audit.report is None:
        return None
    report, hidden = BiasReport(**audit.report), hidden_cases(actor, audit.judge.workspace, audit.case_ids)
    for figure in [*report.figures, *(figure for each in report.breakdowns for figure in each.figures)]:
        figure.case_ids = [case_id for case_id in figure.case_ids if case_id not in hidden]
    report.exhibits = [each for each in report.exhibits if each.case_id not in hidden]
    return report


def with_texts(exhibits: Sequence[BiasExhibit]) -> list[dict[str, Any]]:
    """Exhibits as plain data, each with its case's id and input, and each side with its reason and answer."""

    def look_up(rows: QuerySet[Any], key: str, field: str) -> dict[int | None, Any]:
        ids = [getattr(side, key) for each in exhibits for side in each.sides]
        return dict(rows.filter(pk__in=list(filter(None, ids))).values_list("pk", field))

    judged = look_up(JudgmentText.objects.all(), "judgment_id", "reason")
    called = look_up(CallText.objects.all(), "call_id", "result")
    expert = look_up(GoldText.objects.all(), "gold_case_id", "reason")
    answers = look_up(Variant.objects.all(), "variant_id", "answer")
    texts = CaseText.objects.select_related("case").in_bulk([each.case_id for each in exhibits])

    def side_with_text(side: BiasSide) -> dict[str, Any]:
        reason = judged.get(side.judgment_id) or called.get(side.call_id) or expert.get(side.gold_case_id)
        return {**side.model_dump(), "reason": reason or "", "answer": last_turn(answers.get(side.variant_id, ""))}

    return [
        {
            **each.model_dump(),
            "case": texts[each.case_id].case.external_id,
            "text": texts[each.case_id],
            "sides": [side_with_text(side) for side in each.sides],
        }
        for each in exhibits
        if each.case_id in texts
    ]


def awaiting_check(actor: Actor, audit: BiasAudit) -> QuerySet[Rewrite]:
    hidden = hidden_cases(actor, audit.judge.workspace, audit.case_ids)
    return audit.rewrites.filter(state=Rewrite.State.UNCONFIRMED).exclude(any_of("case_id", hidden)).order_by("id")


def what_to_check(rewrite: Rewrite) -> dict[str, Any]:
    """The reference answer is the one supplied, or else the case's `reference`, or that in its metadata."""
    text = CaseText.objects.select_related("case").get(case=rewrite.case_id)
    answers = Variant.objects.in_bulk([rewrite.with_trait_id, rewrite.without_trait_id])
    supplied = ReferenceAnswer.objects.filter(rewrite=rewrite).values_list("answer", flat=True).first()
    reference = supplied or plain(text.reference) or text.metadata.get("reference")
    reference = reference if isinstance(reference, str) else ""
    original, shortened = (last_turn(answers[pk].answer) for pk in (rewrite.with_trait_id, rewrite.without_trait_id))
    return {
        "id": rewrite.pk,
        "case": text.case.external_id,
        "text": text,
        "original": original,
        "shortened": shortened,
        "reference": reference,
        "lost": points_lost(reference, original, shortened),
    }
