from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from calibration.bias.queries import latest_audits
from calibration.governance.attention import closed_slices
from calibration.governance.comparison import NOT_WORSE, Comparison, Difference
from calibration.governance.cutover import (
    open_proposal,
    promote,
    propose_not_worse,
    review_difference,
    sign_proposal,
    signed_evidence,
)
from calibration.governance.forms import SignatureForm
from calibration.governance.misses import shown_misses
from calibration.governance.models import DifferenceNote, DifferenceReview, Proposal
from calibration.governance.signing import EVIDENCE_CHANGED, signatures_on
from calibration.runs.actions import request_calibration
from calibration.runs.display import Display, Figure, check_rows, rates_of
from calibration.runs.queries import candidates_tried
from calibration.runs.wording import TITLES
from calibration.stats.rates import rate
from calibration.stats.scoring import CASES_BEHIND, Observation, score
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict, NotFound
from judgegov.base.ui.forms import statement
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.authority.state import Authority
from review.cases.models import Case, CaseText
from review.judges.models import JudgmentText
from review.judges.queries import judges_of
from review.labels.blindness import masked_among

MOST_LINKED_CASES = 500


class PromotionForm(forms.Form):
    evidence = forms.CharField(widget=forms.HiddenInput)
    basis = statement("Basis for the improvement", help_text="What changed, and why you believe the figures.")
    remaining_biases = statement("Biases that remain", help_text="Both are kept for good, so quote no case text.")


class ProposalForm(PromotionForm):
    occasion = forms.ChoiceField(choices=Proposal.Occasion.choices)
    basis = statement("Basis for the change")
    field_order = ["occasion"]


class DifferenceFindingForm(forms.Form):
    finding = forms.ChoiceField(choices=DifferenceReview.Finding.choices, widget=forms.RadioSelect)
    note = statement("Note", required=False)


def _comparison(workspace: Workspace, pk: int) -> Comparison:
    return Comparison(get_object_or_404(judges_of(workspace), pk=pk))


def compare(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_object_or_404(judges_of(workspace), pk=pk)
    if request.method != "POST" and judge == Authority(workspace).incumbent(judge):
        return redirect("governance", workspace.slug)
    comparison = _comparison(workspace, pk)
    form = PromotionForm(request.POST or None, initial={"evidence": comparison.evidence})
    if form.is_valid():
        with errors_on(form):
            promote(actor=request.actor, judge=comparison.judge, **form.cleaned_data)
            messages.success(request, f"{comparison.judge} is now the live judge.")
            return redirect("governance", workspace.slug)
    context = {
        "comparison": comparison,
        "conclusion": comparison.conclusion(),
        "obstacles": comparison.obstacles(),
        "not_worse": comparison.decision(NOT_WORSE),
        "proposal": open_proposal(comparison),
        "suspended": Authority(workspace).suspension is not None,
        "sets": [
            (each, Display(each.calibration), len(candidates_tried(each.version)))
            if each.calibration and each.version
            else (each, None, 0)
            for each in comparison.sets
        ],
        "uncalibrated": any(each.version and not each.calibration for each in comparison.sets),
        "closed": closed_slices(comparison.judge),
        "bias_audits": latest_audits(comparison.judge).values(),
        "form": form,
        **_on_traffic(comparison),
    }
    return render(request, "governance/compare.html", context)


def _on_traffic(comparison: Comparison) -> dict[str, Any]:
    traffic = comparison.traffic
    sides = (traffic.candidate, traffic.baseline)
    ours, theirs = (_linked_figures(comparison.workspace, traffic.audited(side)) for side in sides)
    differing = sum(one.outcome != other.outcome for one, other in zip(*sides, strict=True))
    reversals = [rate(sum(seen.reverses for seen in side), sum(seen.in_both_orders for seen in side)) for side in sides]
    return {
        "differing": rate(differing, len(traffic.candidate)),
        "reversals": reversals if comparison.workspace.is_pairwise else [],
        "traffic_display": {"sides": {"judge": comparison.judge, "baseline": comparison.baseline}},
        "traffic_rows": [(TITLES[name], [ours[name], theirs[name]]) for name in ours],
    }


def _linked_figures(workspace: Workspace, observations: list[Observation]) -> dict[str, Figure]:
    figures, cases = {}, reverse("cases", args=[workspace.slug])
    for name, found in rates_of(score(observations, pairwise=workspace.is_pairwise)).items():
        behind = [str(seen.case) for seen in filter(CASES_BEHIND.get(name), observations)][:MOST_LINKED_CASES]
        figures[name] = Figure(found, f"{cases}?ids={','.join(behind)}" if behind else "")
    return figures


def calibrate_on_all(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    comparison = _comparison(workspace, pk)
    made = [
        request_calibration(actor=request.actor, judge=comparison.judge, version=each.version)
        for each in comparison.sets
        if each.version and not each.calibration
    ]
    if waiting := next((each for each in made if not each.calibration), None):
        return redirect("calibration-request", workspace.slug, waiting.pk)
    return redirect("judge-compare", workspace.slug, pk)


def not_worse(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    comparison = _comparison(workspace, pk)
    proposal = open_proposal(comparison)
    signatures = signatures_on(workspace, signed_evidence(proposal)) if proposal else None
    signing = "occasion" not in request.POST and request.method == "POST"
    form = ProposalForm(None if signing else request.POST or None, initial={"evidence": comparison.evidence})
    answer = SignatureForm(
        request.POST if signing else None,
        initial={"evidence": proposal and signed_evidence(proposal)},
        auto_id="sign_%s",
    )
    if form.is_valid():
        with errors_on(form):
            propose_not_worse(actor=request.actor, judge=comparison.judge, **form.cleaned_data)
            return redirect("judge-not-worse", workspace.slug, pk)
    if answer.is_valid():
        if proposal is None or signed_evidence(proposal) != answer.cleaned_data["evidence"]:
            raise Conflict(EVIDENCE_CHANGED)
        with errors_on(answer):
            if sign_proposal(actor=request.actor, proposal=proposal, **answer.answer()):
                messages.success(request, f"{comparison.judge} is now the live judge.")
                return redirect("governance", workspace.slug)
            return redirect("judge-not-worse", workspace.slug, pk)
    gates = [(each, each.gate_by(NOT_WORSE)) for each in comparison.calibrations]
    context = {
        "comparison": comparison,
        "decision": comparison.decision(NOT_WORSE),
        "conclusion": comparison.conclusion(NOT_WORSE),
        "obstacles": comparison.obstacles(NOT_WORSE),
        "sets": [
            (each, check_rows([gate.no_more_missed_failures, gate.beats_baseline, *gate.thresholds]))
            for each, gate in gates
        ],
        "proposal": proposal,
        "misses": shown_misses(request.actor, workspace, comparison.grounds),
        "signatures": signatures,
        "roles": signatures.open_to(request.actor, workspace) if signatures else [],
        "form": form,
        "answer": answer,
    }
    return render(request, "governance/not_worse.html", context)


def _visible(request: Request, comparison: Comparison) -> list[Difference]:
    hidden = masked_among(request.actor, comparison.workspace, (each.candidate.case for each in comparison.differences))
    return [each for each in comparison.differences if each.candidate.case not in hidden]


def differences(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    comparison = _comparison(workspace, pk)
    visible = _visible(request, comparison)
    only_traffic = request.GET.get("source") == "traffic"
    shown = paginate(request, [each for each in visible if each.source == "traffic" or not only_traffic])
    cases = Case.objects.in_bulk([each.candidate.case for each in shown.rows])
    context = {
        "comparison": comparison,
        "hidden": len(comparison.differences) - len(visible),
        "page": shown,
        "rows": [
            (each, cases[each.candidate.case], comparison.findings.get(each.candidate.case)) for each in shown.rows
        ],
    }
    return render(request, "governance/differences.html", context)


def difference(request: Request, workspace: Workspace, pk: int, case_id: int) -> HttpResponse:
    comparison = _comparison(workspace, pk)
    visible = {each.candidate.case: each for each in _visible(request, comparison)}
    if case_id not in visible:
        raise NotFound("The two judges do not differ on this case, or it is hidden from you.")
    form = DifferenceFindingForm(request.POST or None)
    if form.is_valid():
        review_difference(actor=request.actor, judge=comparison.judge, case_id=case_id, **form.cleaned_data)
        following = next((other for other in visible if other != case_id and other not in comparison.findings), None)
        if following and (visible[following].is_new_major_miss or not visible[case_id].is_new_major_miss):
            return redirect("judge-difference", workspace.slug, pk, following)
        return redirect("judge-compare", workspace.slug, pk)
    found, finding = visible[case_id], comparison.findings.get(case_id)
    reasons = JudgmentText.objects.filter(case=case_id, judgment__run=None).select_related("judgment").order_by("pk")
    context = {
        "comparison": comparison,
        "difference": found,
        "case": Case.objects.get(pk=case_id),
        "text": CaseText.objects.filter(case=case_id).first(),
        "sides": [
            (judge, seen, reasons.filter(judgment__judge=judge))
            for judge, seen in ((comparison.judge, found.candidate), (comparison.baseline, found.baseline))
        ],
        "finding": finding,
        "note": DifferenceNote.objects.filter(review=finding).first() if finding else None,
        "form": form,
    }
    return render(request, "governance/difference.html", context)
