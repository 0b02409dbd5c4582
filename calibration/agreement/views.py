from collections import Counter
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, F, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from calibration.agreement import checks
from calibration.agreement.actions import close_task
from calibration.agreement.api import ConsensusFinding, NewKnownAnswers
from calibration.agreement.models import ConsensusTask, Dimension, KnownAnswer, RaterCheck
from calibration.agreement.policy import CheckPolicy
from calibration.agreement.queries import disagreements, original_ratings
from calibration.agreement.report import AgreementReport, SliceAgreement, agreement_report
from calibration.stats.agreement import LOW_CONSENSUS_ALPHA
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm, form_of
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.criteria.queries import published_versions
from review.queue.queries import reviewer_domains

HEAT_MAP_RATERS = 12
ENOUGH_IN_COMMON = 20
CHART_SLICES = 25
LOOKS = {
    "sound": ("good", "Sound"),
    "low_consensus": ("bad", "Low consensus"),
    "unsteady": ("warn", "Unsteady"),
    "not_estimable": ("none", "Not estimable"),
}


def agreement(request: Request, workspace: Workspace) -> HttpResponse:
    report = agreement_report(workspace)
    rows = [_row(workspace, *each) for each in report.slices()]
    estimated = [row for row in rows if row["figures"].alpha is not None]
    bars = [
        charts.Interval(row["label"], **row["alpha"], url=row["url"], tone=row["tone"])
        for row in estimated[:CHART_SLICES]
    ]
    context = {
        "report": report,
        "overall": rows[0],
        "rows": rows,
        "low": [
            row
            for row in rows
            if row["figures"].task_open or (row["figures"].low_consensus and not row["figures"].task)
        ],
        "chart": charts.intervals(
            "Alpha by slice", bars, unit="number", threshold=LOW_CONSENSUS_ALPHA, threshold_label="Floor 0.667"
        ),
    }
    return render(request, "agreement/slices.html", context)


def _row(workspace: Workspace, dimension: str, value: str, figures: SliceAgreement) -> dict[str, Any]:
    low, high = figures.interval or (None, None)
    tone, standing = LOOKS[figures.standing]
    splits = reverse("agreement-splits", args=[workspace.slug])
    total = sum(figures.prevalence.values())
    shown = value if dimension == Dimension.DOMAIN else value.replace("_", " ")
    return {
        "label": f"{Dimension(dimension).label}: {shown}" if value else "All verdicts",
        "figures": figures,
        "alpha": {"value": figures.alpha, "low": low, "high": high},
        "prevalence": [(each, count / total) for each, count in figures.prevalence.items()][:10],
        "tone": tone,
        "standing": standing,
        "url": f"{splits}?{urlencode({dimension: value})}" if value else splits,
    }


def raters(request: Request, workspace: Workspace) -> HttpResponse:
    report = agreement_report(workspace, resamples=0)
    measured = [pair for pair in report.pairs if pair.kappa is not None and pair.raw_agreement.n >= ENOUGH_IN_COMMON]
    context = {
        "report": report,
        "page": paginate(request, report.raters),
        "heat": _kappa_map(report),
        "weakest": min(measured, key=lambda pair: pair.kappa or 0, default=None),
        "shown": HEAT_MAP_RATERS,
        "enough": ENOUGH_IN_COMMON,
    }
    return render(request, "agreement/raters.html", context)


def _kappa_map(report: AgreementReport) -> Any:
    pairs = {frozenset(pair.raters): pair for pair in report.pairs}
    paired = {name for pair in pairs for name in pair}
    names = [rater.name for rater in report.raters if rater.name in paired][:HEAT_MAP_RATERS]

    def cell(row: str, column: str) -> charts.Cell:
        if (pair := pairs.get(frozenset((row, column)))) is None:
            return charts.Cell(None)
        note, text = (
            f"{pair.raw_agreement.count}/{pair.raw_agreement.n}",
            "" if pair.kappa is None else f"{pair.kappa:.2f}",
        )
        return charts.Cell(pair.kappa, text, note, url=f"../splits/?{urlencode({'rater': [row, column]}, doseq=True)}")

    return charts.heat_map("Kappa between raters", names, names, [[cell(a, b) for b in names] for a in names], high=1)


def splits(request: Request, workspace: Workspace) -> HttpResponse:
    dimension = next((each for each in Dimension.values if request.GET.get(each)), "")
    value, names = request.GET.get(dimension, ""), request.GET.getlist("rater")[:2]
    reviews = disagreements(request.actor, workspace, dimension, value)
    for name in names:
        reviews = reviews.filter(pk__in=original_ratings(workspace).filter(rater_name=name).values("review"))
    context = {
        "page": _with_answers(request, reviews, dimension, value),
        "count": reviews.values("case").distinct().count(),
        "waiting": reviews.filter(state="adjudication").count(),
        "narrowed": " and ".join(names) or (f"{Dimension(dimension).label.lower()} {value}" if dimension else ""),
        "on_scores": dimension == Dimension.CRITERION,
    }
    return render(request, "agreement/splits.html", context)


def _with_answers(request: Request, reviews: Any, dimension: str, value: str, size: int = 30) -> Any:
    """A page of reviews, each original rating given the `answer` that the slice is about."""
    found = paginate(request, reviews, size)
    for rating in (rating for review in found.rows for rating in review.originals):
        scores = [f"{side[value]:g}" for side in (rating.scores_a, rating.scores_b) if side and value in side]
        rating.answer = (" / ".join(scores) or "–") if dimension == Dimension.CRITERION else rating.verdict
    return found


def tasks(request: Request, workspace: Workspace) -> HttpResponse:
    rows = ConsensusTask.objects.filter(workspace=workspace).select_related("closed_by").order_by("-closed_at", "-id")
    return render(request, "agreement/tasks.html", {"page": paginate(request, rows)})


def task(request: Request, workspace: Workspace, task_id: int) -> HttpResponse:
    found = get_object_or_404(ConsensusTask, workspace=workspace, pk=task_id)
    form = form_of(ConsensusFinding)(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            close_task(actor=request.actor, workspace=workspace, task_id=task_id, finding=form.input.finding)
            messages.success(request, "The task is closed. Calibrate again to score judges on this slice.")
            return redirect(request.path)
    reviews = disagreements(request.actor, workspace, found.dimension, found.value)
    context = {
        "task": found,
        "form": form,
        "page": _with_answers(request, reviews, found.dimension, found.value, 15),
        "waiting": reviews.filter(state="adjudication").count(),
        "revised": published_versions(workspace).filter(published_at__gt=found.opened_at).first(),
    }
    return render(request, "agreement/task.html", context)


class PoolForm(InputForm):
    model = NewKnownAnswers
    field_order = ["sample"]
    cases = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), label="Cases by id", help_text="One id a line."
    )

    def adjusted(self) -> dict[str, Any]:
        return {"cases": [line.strip() for line in self.cleaned_data["cases"].splitlines() if line.strip()]}


def known_answers(request: Request, workspace: Workspace) -> HttpResponse:
    form = PoolForm(request.POST if request.method == "POST" else None, initial={"sample": 20})
    if form.is_valid():
        with errors_on(form):
            added = checks.add_known_answers(actor=request.actor, workspace=workspace, **dict(form.input))
            messages.success(request, f"{added} case{pluralize(added)} added to the pool.")
            return redirect(request.path)
    known = KnownAnswer.objects.filter(workspace=workspace).select_related("case").order_by("-id")
    found = paginate(request, known.annotate(usable=Exists(checks.pool(workspace).filter(case=OuterRef("case")))))
    answers = checks.answered_checks(workspace).filter(review__case__in=[row.case_id for row in found.rows])
    right = Count("id", filter=Q(expected=F("review__resolution__verdict")))
    tallies = {
        row["review__case"]: row for row in answers.values("review__case").annotate(asked=Count("id"), right=right)
    }
    standings, domains = checks.standings(workspace), reviewer_domains(workspace)
    handed_out = RaterCheck.objects.filter(workspace=workspace, review__state="open")
    waiting = Counter(handed_out.values_list("rater_id", flat=True))
    context = {
        "form": form,
        "page": found,
        "pool": [(row, tallies.get(row.case_id)) for row in found.rows],
        "standings": [
            (each, checks.unseen_by(each.rater, workspace, domains[each.rater.pk]).count() + waiting[each.rater.pk])
            for each in standings
        ],
        "failing": [each.rater.username for each in standings if each.status == "failing"],
        "policy": current(workspace, CheckPolicy),
    }
    return render(request, "agreement/checks.html", context)


def remove(request: Request, workspace: Workspace, known_id: int) -> HttpResponse:
    checks.remove_known_answer(actor=request.actor, workspace=workspace, known_id=known_id)
    messages.success(request, "The case has left the pool.")
    return redirect("known-answers", workspace.slug)
