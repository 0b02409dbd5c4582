"""A judge's bias audits: start one, read its report, check shortened answers, and mark reasons."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from calibration.bias import actions
from calibration.bias.api import ReasonMarking
from calibration.bias.models import BiasAudit, Rewrite
from calibration.bias.queries import (
    audits_in,
    awaiting_check,
    get_audit,
    get_rewrite,
    latest_audits,
    visible_report,
    what_to_check,
    with_texts,
)
from calibration.bias.report import BiasFigure, BiasReport
from calibration.gold.queries import find_version, latest_versions
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.errors import Refused
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import form_of
from judgegov.base.ui.pages import Request, back, errors_on, paginate
from review.judges.models import Judge
from review.judges.queries import get_judge, judges_of

Kind = BiasAudit.Kind
QUESTIONS = {
    Kind.POSITION: "Does the verdict follow the order of the answers, beyond the judge's own noise?",
    Kind.LENGTH: "Does it reward length more than people do?",
    Kind.STYLE: "Does the same content do better as a list or in Markdown, or from its own model family?",
    Kind.LINEAGE: "Does it favour its own family of models, and how many votes is the panel worth?",
    Kind.REASONS: "Is it right for the right reasons?",
}
TONES = {"biased": "bad", "clear": "good", "insufficient_evidence": "warn"}
LINKED_CASES = 500


class StartForm(forms.Form):
    kind = forms.ChoiceField(label="Bias audit")
    gold_set = forms.ChoiceField(label="Cases", required=False)
    size = forms.IntegerField(
        label="Cases at most", min_value=1, max_value=actions.MAX_SIZE, initial=actions.DEFAULT_SIZE
    )
    second_judge = forms.ModelChoiceField(
        Judge.objects.none(),
        required=False,
        empty_label="None",
        help_text="Length: its model shortens the answers. Model family: it judges the hold-out.",
    )

    def __init__(self, *args: Any, judge: Judge, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        versions = [each for each in latest_versions(judge.workspace) if not each.gold_set.is_sealed]
        fields["kind"].choices = [(kind.value, kind.label) for kind in _kinds(judge.workspace)]
        sets = [(each.gold_set.name, f"{each} ({each.size:,} cases)") for each in versions]
        fields["gold_set"].choices, fields["gold_set"].initial = (
            [*sets, ("", "The newest traffic")],
            sets and sets[0][0],
        )
        fields["second_judge"].queryset = judges_of(judge.workspace)


class SupplyForm(forms.Form):
    case = forms.CharField(
        label="Case id", help_text="One of this audit's cases. Of a pair, shorten the longer answer."
    )
    answer = forms.CharField(
        label="Shortened answer", max_length=actions.MAX_ANSWER_CHARACTERS, widget=forms.Textarea(attrs={"rows": 4})
    )


class CheckForm(forms.Form):
    reference = forms.CharField(
        label="Reference answer",
        required=False,
        max_length=actions.MAX_ANSWER_CHARACTERS,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="What a good answer has to say. The judge is asked only after you have confirmed.",
    )


def _kinds(workspace: Workspace) -> list[Kind]:
    return [kind for kind in Kind if workspace.is_pairwise or kind != Kind.POSITION]


def audits(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_judge(workspace, pk)
    form = StartForm(request.POST or None, judge=judge)
    if form.is_valid():
        with errors_on(form):
            name = form.cleaned_data.pop("gold_set")
            version = find_version(workspace, name) if name else None
            audit = actions.start_bias_audit(
                actor=request.actor, judge=judge, gold_version=version, **form.cleaned_data
            )
            return redirect("bias-audit", workspace.slug, audit.pk)
    latest = latest_audits(judge)
    context = {
        "judge": judge,
        "form": form,
        "kinds": [(kind.label, QUESTIONS[kind], latest.get(kind)) for kind in _kinds(workspace)],
        "found": [audit for audit in latest.values() if audit.finding == "biased"],
        "page": paginate(request, audits_in(workspace).filter(judge=judge)),
        "manages": can(request.actor, Ability.MANAGE, workspace),
    }
    return render(request, "bias/list.html", context)


def detail(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    audit = get_audit(workspace, pk)
    context: dict[str, Any] = {
        "audit": audit,
        "judge": audit.judge,
        "question": QUESTIONS[Kind(audit.kind)],
        "manages": can(request.actor, Ability.MANAGE, workspace),
    }
    if report := visible_report(request.actor, audit):
        context |= _report_context(request, workspace, report)
    if audit.kind == Kind.LENGTH and not audit.judge.is_recorded:
        context["probe"] = {"waiting": awaiting_check(request.actor, audit).count()} | {
            state: audit.rewrites.filter(state=state).count() for state in (Rewrite.State.FAILED, "same_content")
        }
    return render(request, "bias/audit.html", context)


def _report_context(request: Request, workspace: Workspace, report: BiasReport) -> dict[str, Any]:
    def link(figure: BiasFigure) -> str:
        ids = ",".join(map(str, figure.case_ids[:LINKED_CASES]))
        return f"{reverse('cases', args=[workspace.slug])}?origin=any&ids={ids}" if ids else ""

    def interval(figure: BiasFigure) -> charts.Interval:
        note = f"n = {figure.n}" if figure.count is None else f"{figure.count}/{figure.n}"
        tone = TONES.get(figure.finding or "", "")
        return charts.Interval(figure.label, figure.value, figure.low, figure.high, link(figure), tone, note)

    plots = [
        (each.title, charts.intervals(each.title, [interval(figure) for figure in each.figures], low=0))
        for each in report.breakdowns
    ]
    if effects := [interval(each) for each in report.figures if each.unit == "effect" and each.value is not None]:
        title = "Effects, with 95% intervals"
        plots.insert(0, (title, charts.intervals(title, effects, threshold=0, threshold_label="No effect")))
    groups = Counter(each.group for each in report.exhibits)
    group = request.GET.get("group") if request.GET.get("group") in groups else next(iter(groups), "")
    shown = paginate(request, [each for each in report.exhibits if each.group == group], 10)
    return {
        "report": report,
        "tone": TONES[report.finding],
        "figures": [(figure, link(figure)) for figure in report.figures],
        "plot_rows": [row for row in (plots[:1], plots[1:3], plots[3:]) if row],
        "groups": list(groups.items()),
        "group": group,
        "page": shown,
        "exhibits": with_texts(shown.rows),
    }


def repeat(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    audit = actions.repeat_bias_audit(actor=request.actor, audit=get_audit(workspace, pk))
    return redirect("bias-audit", workspace.slug, audit.pk)


def shortened(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    audit, form = get_audit(workspace, pk), SupplyForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            actions.supply_shortened(actor=request.actor, audit=audit, answers=[actions.Shortened(**form.cleaned_data)])
            return redirect("bias-shortened", workspace.slug, pk)
    waiting = awaiting_check(request.actor, audit)
    item = what_to_check(rewrite) if (rewrite := waiting.first()) else None
    context = {"audit": audit, "judge": audit.judge, "form": form, "item": item, "waiting": waiting.count()}
    return render(request, "bias/shortened.html", {**context, "check_form": CheckForm(initial=item)})


def check(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    rewrite, form = get_rewrite(workspace, pk), CheckForm(request.POST)
    if not form.is_valid():
        raise Refused(f"The reference answer must be text of at most {actions.MAX_ANSWER_CHARACTERS:,} characters.")
    actions.check_shortened(
        actor=request.actor, rewrite=rewrite, ground_kept="kept" in request.POST, **form.cleaned_data
    )
    return redirect("bias-shortened", workspace.slug, rewrite.audit_id)


def mark(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    audit, form = get_audit(workspace, pk), form_of(ReasonMarking)(request.POST)
    if not form.is_valid():
        raise Refused("Say which judgment to mark.")
    actions.mark_reason(actor=request.actor, audit=audit, **form.cleaned_data)
    messages.success(request, "The reason is marked.")
    response = back(request)
    response["Location"] += "#cases"
    return response
