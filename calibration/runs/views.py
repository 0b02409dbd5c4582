from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from calibration.agreement.queries import open_low_consensus_slices
from calibration.gold.disputes import dispute
from calibration.gold.queries import find_version, latest_versions, lost_cases, require_unsealed
from calibration.runs.actions import request_calibration
from calibration.runs.by_criterion import rates_by_criterion
from calibration.runs.claims import compare_claims
from calibration.runs.display import OUTCOMES, Display
from calibration.runs.misses import Misses, add_to_stress_set
from calibration.runs.models import Calibration, CalibrationRequest
from calibration.runs.queries import calibrations_of, candidates_tried, rated_once, waiting_requests
from calibration.runs.wording import TITLES, conclusion, outages
from calibration.stats.promotion import GateDecision
from calibration.stats.scoring import CASES_BEHIND, Observation
from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound, Refused
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.cases.models import Case, CaseText
from review.judges.homework import homework_among
from review.judges.queries import find_judge, judges_of, model_changed, other_model
from review.labels.blindness import masked_among

LEADING_GROUPS = 5
MISSES_A_PAGE = 15


class CalibrateForm(forms.Form):
    judge = forms.ChoiceField()
    gold = forms.ChoiceField(label="Gold set")
    baseline = forms.ChoiceField(label="Compare with", required=False)

    def __init__(self, workspace: Workspace, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.judges = [(judge.name, f"{judge} ({judge.state.mode})") for judge in judges_of(workspace)]
        self.sets = [
            (version.gold_set.name, f"{version} ({version.gold_set.purpose}, {version.size:,} cases)")
            for version in latest_versions(workspace)
        ]
        self.fields["judge"].choices, self.fields["gold"].choices = self.judges, self.sets  # type: ignore[attr-defined]
        self.fields["baseline"].choices = [("", "The live judge"), *self.judges]  # type: ignore[attr-defined]


class ScoredCaseFilter(forms.Form):
    figure = forms.ChoiceField(choices=[(name, name) for name in CASES_BEHIND], required=False)
    of = forms.ChoiceField(choices=[("judge", "judge"), ("baseline", "baseline")], required=False)
    truth = forms.ChoiceField(choices=OUTCOMES, required=False)
    outcome = forms.ChoiceField(choices=OUTCOMES, required=False)
    dimension = forms.CharField(required=False)
    value = forms.CharField(required=False, strip=False)
    apart = forms.BooleanField(required=False)

    def admits(self, seen: Observation) -> bool:
        asked = self.cleaned_data
        return (
            CASES_BEHIND[asked["figure"] or "all"](seen)
            and asked["truth"] in ("", seen.truth)
            and asked["outcome"] in ("", seen.outcome)
            and (not asked["dimension"] or (asked["dimension"], asked["value"]) in seen.slices)
        )

    def title(self) -> str:
        asked = self.cleaned_data
        if asked["truth"] and asked["outcome"]:
            return f"People: {OUTCOMES[asked['truth']]}, judge: {OUTCOMES[asked['outcome']]}"
        return TITLES.get(asked["figure"], "Cases") + (f" in {asked['value']}" if asked["dimension"] else "")


def calibrations(request: Request, workspace: Workspace, pk: int | None = None) -> HttpResponse:
    judge = None if pk is None else get_object_or_404(judges_of(workspace), pk=pk)
    form = CalibrateForm(workspace, request.POST or None, initial={"judge": judge, "gold": request.GET.get("gold")})
    if form.is_valid():
        with errors_on(form):
            chosen = find_judge(workspace, form.cleaned_data["judge"])
            version = find_version(workspace, form.cleaned_data["gold"])
            other = find_judge(workspace, name) if (name := form.cleaned_data["baseline"]) else None
            made = request_calibration(actor=request.actor, judge=chosen, version=version, baseline=other)
            return redirect("calibration-request", workspace.slug, made.pk)
    rows, waiting = calibrations_of(workspace), waiting_requests().filter(workspace=workspace)
    if judge:
        rows, waiting = rows.filter(judge=judge), waiting.filter(judge=judge)
    context = {"form": form, "judge": judge, "page": paginate(request, rows), "waiting": waiting}
    return render(request, "runs/list.html", context)


def calibration_request(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    asked = get_object_or_404(CalibrationRequest, workspace=workspace, pk=pk)
    if asked.calibration_id:
        return redirect("calibration", workspace.slug, asked.calibration_id)
    return render(request, "jobs/page.html", {"job": asked.job})


def calibration(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(calibrations_of(workspace), pk=pk)
    version = found.gold_version
    unscored = set(version.cases.values_list("case_id", flat=True)) - {row["case"] for row in found.observed}
    homework = len(homework_among(unscored, found.judge, found.baseline))
    model = other_model(found.judge) if found.outcome == GateDecision.PROMOTE and not found.judge.is_live else ""
    context = {
        "calibration": found,
        "display": Display(found),
        "conclusion": conclusion(found),
        "outages": outages(found),
        "model_changed": model and model_changed(found.judge, model),
        "homework": homework,
        "lost_before": (lost := max(version.size - len(found.observed) - homework, 0)),
        "lost_since": max(lost_cases(version).total() - lost, 0),
        "unsettled": open_low_consensus_slices(workspace),
        "criteria": rates_by_criterion(found),
        "claims": compare_claims(found),
        "rated_once": rated_once(version),
        "attempts": len(candidates_tried(version)),
    }
    return render(request, "runs/detail.html", context)


def calibration_claims(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found: Calibration = get_object_or_404(calibrations_of(workspace), pk=pk)
    require_unsealed(found.gold_version.gold_set)
    chosen = compare_claims(found).behind(request.GET.get("figure", ""))
    hidden = masked_among(request.actor, workspace, [each.case_id for each in chosen])
    shown = paginate(request, [each for each in chosen if each.case_id not in hidden])
    cases = Case.objects.filter(sealed=False).in_bulk([each.case_id for each in shown.rows])
    rows = [(cases[each.case_id], each) for each in shown.rows if each.case_id in cases]
    context = {"calibration": found, "count": len(chosen), "hidden": len(hidden), "page": shown, "rows": rows}
    return render(request, "runs/claims.html", context)


def calibration_cases(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found: Calibration = get_object_or_404(calibrations_of(workspace), pk=pk)
    require_unsealed(found.gold_version.gold_set)
    asked = ScoredCaseFilter(request.GET)
    if not asked.is_valid():
        raise NotFound("This calibration has no such figure.")
    of, apart = asked.cleaned_data["of"] or "judge", asked.cleaned_data["apart"]
    chosen = [seen.case for seen in found.observations(of, apart=apart) if asked.admits(seen)]
    hidden = masked_among(request.actor, workspace, chosen)
    shown = paginate(request, [case_id for case_id in chosen if case_id not in hidden])
    sides = Display(found).sides
    said = [{seen.case: seen for seen in found.observations(side, apart=apart)} for side in sides]
    cases, texts = Case.objects.in_bulk(shown.rows), CaseText.objects.filter(case__sealed=False).in_bulk(shown.rows)
    context = {
        "calibration": found,
        "title": asked.title(),
        "subject": sides.get(of),
        "count": len(chosen),
        "hidden": len(hidden),
        "judges": sides.values(),
        "page": shown,
        "rows": [(cases[pk], texts.get(pk), [side[pk] for side in said]) for pk in shown.rows],
    }
    return render(request, "runs/cases.html", context)


def calibration_misses(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(calibrations_of(workspace), pk=pk)
    misses = Misses(request.actor, found)
    group = misses.group(asked) if (asked := request.GET.get("group")) else None
    chosen, leading = misses.in_order(group), max(LEADING_GROUPS, len(misses.worse))
    shown = paginate(request, chosen, MISSES_A_PAGE)
    texts = CaseText.objects.in_bulk(shown.rows)
    context = {
        "calibration": found,
        "misses": misses,
        "group": group,
        "leading": misses.groups[:leading],
        "others": misses.groups[leading:],
        "count": len(chosen),
        "page": shown,
        "rows": [(miss, texts[miss.case.pk]) for miss in misses.explained(shown.rows) if miss.case.pk in texts],
    }
    return render(request, "runs/misses.html", context)


def act_on_miss(request: Request, workspace: Workspace, pk: int, case_id: int) -> HttpResponse:
    found = get_object_or_404(calibrations_of(workspace), pk=pk)
    case = get_object_or_404(Case, workspace=workspace, pk=case_id, sealed=False)
    context: dict[str, Any] = {"calibration": found, "case": case, "tone": "good"}
    try:
        if request.POST.get("do") == "dispute":
            dispute(actor=request.actor, case=case, reason=f"Doubted while reading the misses of {found.judge}.")
            context |= {
                "outcome": "Disputed: it will be rated again",
                "link": reverse("gold-disputes", args=[workspace.slug]),
            }
        elif request.POST.get("do") == "stress":
            stress = add_to_stress_set(actor=request.actor, calibration=found, case=case)
            context |= {"outcome": f"In “{stress}”", "link": reverse("gold-set", args=[workspace.slug, stress.pk])}
        else:
            raise Refused("Choose what to do with the case.")
    except Refused as refusal:
        context["refusal"] = refusal
    return render(request, "runs/_miss_actions.html", context)
