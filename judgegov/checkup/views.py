"""The pages of a check, but for labelling."""

from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from calibration.runs.display import Display, rates_of
from calibration.runs.misses import Misses
from calibration.runs.queries import rated_once
from calibration.runs.wording import conclusion, plural
from calibration.stats.chance import Chance
from calibration.stats.rates import Rate
from calibration.stats.scoring import Figures
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor, require_site_admin
from judgegov.base.errors import NotFound
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request, errors_on
from judgegov.checkup.actions import begin_checkup, begin_with_pulled_cases, import_assigned, import_file, make_report
from judgegov.checkup.each_judge import members_of, rivals_of, team_conclusion
from judgegov.checkup.forms import BeginForm, FileForm, JudgesForm, judges_in
from judgegov.checkup.own_criteria import CriteriaForm, adopt_criteria, can_be_drafted
from judgegov.checkup.queries import Checkup, checkup_in, find_checkup
from judgegov.checkup.survey import Survey
from review.authority.state import Authority
from review.calls.templatetags.judges import gives_scores
from review.cases.models import Purpose, has_right
from review.cases.parsing import Problem
from review.criteria.queries import current_criteria
from review.imports import uploads
from review.imports.formats.statements import GOOD_OR_BAD, UNCLEAR
from review.imports.models import Upload
from review.imports.options import ImportOptions
from review.imports.queries import UploadPreview, find_upload
from review.teams.sent import awaiting_assignment

PLAIN_TITLES = {
    "fpr": "Bad answers that it passes",
    "fnr": "Good answers that it fails",
    "agreement": "Agrees with people",
    "reversal_disagreement": "Changes with the order",
}


def begin(request: Request) -> HttpResponse:
    require_site_admin(request.actor)
    form = BeginForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        with errors_on(form):
            workspace = begin_checkup(actor=request.actor, files=request.FILES.getlist("files"), **form.cleaned_data)
            return redirect("check", workspace.slug)
    from_notes = form["starter"].value() == "none"
    return render(request, "checkup/begin.html", {"form": form, "step": 1, "from_notes": from_notes})


def next_step(request: Request, workspace: Workspace) -> HttpResponse:
    checkup = checkup_in(workspace)
    if "pulled" in request.POST:
        begin_with_pulled_cases(actor=request.actor, workspace=workspace)
        return redirect("check", workspace.slug)
    if checkup is None:
        return render(request, "checkup/elsewhere.html")
    if files := request.FILES.getlist("files"):
        uploads.receive(actor=request.actor, workspace=workspace, files=files)
        return redirect("check", workspace.slug)
    upload = checkup.upload
    if upload and upload.state == Upload.State.DRAFT:
        return _settle_file(request, checkup, find_upload(request.actor, workspace, upload.pk))
    from_notes = _starts_from_notes(workspace)
    if not checkup.is_imported:
        step = 2 if upload else 1
        return render(request, "checkup/file.html", {"upload": upload, "step": step, "from_notes": from_notes})
    if from_notes and not checkup.labels:
        return redirect("notes", workspace.slug)
    context = {"checkup": checkup, "chart": _narrowing(checkup.figures), "step": 3}
    context["silence"] = Authority(workspace).silence
    # A file that is labelled throughout goes straight on.
    context["goes_on"] = not (checkup.left or checkup.report)
    return render(request, "checkup/sample.html", context)


def _starts_from_notes(workspace: Workspace) -> bool:
    return not current_criteria(workspace).table.criteria


def _settle_file(request: Request, checkup: Checkup, upload: Upload) -> HttpResponse:
    """It shows no verdict from the file, since the same person is about to label its cases."""
    actor, workspace = request.actor, checkup.workspace
    survey, chosen = Survey(upload), ImportOptions.model_validate(upload.choices)
    if can_be_drafted(survey):
        return _settle_criteria(request, survey)
    shown, data = survey.shown, request.POST or None
    from_notes = _starts_from_notes(workspace)
    form = FileForm(data, workspace=workspace, chosen=chosen, preview=shown, from_notes=from_notes)
    assigning = JudgesForm(survey, data) if survey.needs_assigning else None
    if form.is_valid():
        with errors_on(form):
            mapping = form.input.mapping | (assigning.mapping if assigning else {})
            choices = form.input.model_copy(update={"mapping": mapping})
            upload = uploads.choose(actor=actor, workspace=workspace, upload_id=upload.pk, choices=choices)
            now = Survey(upload)
            if not now.needs_assigning:
                _import_if_settled(actor, upload, form, shown, now.shown)
                return redirect("check", workspace.slug)
            assigning = JudgesForm(now, data)
            if assigning.data is None or now.shown.questions or now.shown.problems:
                return redirect("check", workspace.slug)
            if assigning.is_valid():
                import_assigned(actor=actor, upload=upload, setup=assigning.setup())
                return redirect("check", workspace.slug)
    problems = list(map(_without_values, shown.questions)) or upload.problems or shown.problems
    context = {"upload": upload, "preview": shown, "form": form, "problems": problems, "assigning": assigning}
    return render(request, "checkup/file.html", context | {"step": 2, "from_notes": from_notes})


def _settle_criteria(request: Request, survey: Survey) -> HttpResponse:
    form = CriteriaForm(survey, request.POST or None)
    if form.is_valid():
        with errors_on(form):
            adopt_criteria(actor=request.actor, workspace=survey.workspace, table=form.table())
            return redirect("check", survey.workspace.slug)
    return render(request, "checkup/criteria.html", {"upload": survey.upload, "form": form, "step": 2})


def _import_if_settled(actor: Actor, upload: Upload, form: FileForm, shown: UploadPreview, now: UploadPreview) -> None:
    named = judges_in(now)
    wanted = named[0] if len(named) == 1 else form.cleaned_data["checked"]
    # A file without verdicts is imported only once its author has been told so.
    settled = wanted in named if named else not shown.questions and not form.judges
    if settled and not (now.questions or now.problems):
        import_file(actor=actor, upload=upload, judge=wanted if named else "")


def _without_values(question: Problem) -> Problem:
    """Such a question quotes a cell, which may be the verdict on a case that its reader is about to label."""
    if GOOD_OR_BAD in question.message:
        return replace(question, message="says yes or no, or 1 or 0; choose whose it is, and whether yes means fail")
    return (
        replace(question, message="is not clear by itself; choose what it holds")
        if UNCLEAR in question.message
        else question
    )


def headline_rates(figures: Figures) -> list[tuple[str, str, Rate]]:
    return [(name, PLAIN_TITLES[name], found) for name, found in rates_of(figures).items() if name in PLAIN_TITLES]


def _narrowing(figures: Figures) -> object:
    items = [
        charts.Interval(title, found.value, found.low, found.high, note=f"{found.count:,}/{found.n:,}")
        for _, title, found in headline_rates(figures)
    ]
    return charts.intervals("Rates with 95% intervals", items, low=0, high=1)


def report(request: Request, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        brought = "with_brought_labels" in request.POST
        made = make_report(actor=request.actor, checkup=find_checkup(workspace), with_brought_labels=brought)
        if made.calibration is None:
            return redirect("calibration-request", workspace.slug, made.pk)
        return redirect("check-report", workspace.slug)
    checkup = checkup_in(workspace)
    if checkup is None or (found := checkup.report) is None:
        return render(request, "checkup/elsewhere.html", {"checkup": checkup})
    version, members = found.gold_version, members_of(checkup, found.gold_version)
    if asked := request.GET.get("criterion"):
        own = next((each.calibration for each in members if each.criterion.key == asked), None)
        if own is None:
            raise NotFound("The report has no judge for this criterion.")
        found, members = own, []
    display = Display(found)
    frozen = set(version.cases.values_list("case_id", flat=True))
    uncounted = checkup.labels.keys() - frozen
    refused = set(checkup.gold_set.nominations.values_list("case_id", flat=True))
    unheard = found.figures.no_verdict == found.figures.size
    context = {
        "checkup": checkup,
        "calibration": found,
        "display": display,
        "conclusion": conclusion(found),
        "finding": _finding(found.figures, display.chance),
        "rates": [(title, each, display.cases_url(figure=name)) for name, title, each in headline_rates(found.figures)],
        "misses": None if display.sealed or unheard else Misses(request.actor, found),
        "silence": Authority(workspace).silence,
        "rated_once": rated_once(version),
        "refused": len(uncounted & refused),
        "newer": len(uncounted - refused),
        "corrected": version != checkup.gold_set.latest,
        "may_train": version.cases.filter(has_right(Purpose.TRAINING, timezone.now(), "case__")).exists(),
        "decides_alone": Authority(workspace).grant is not None,
        "has_cut": not found.judge.colleagues and gives_scores(found.judge),
        "rivals": rivals_of(checkup, version),
        "step": 4,
    }
    if members:
        context |= {"members": members, "team_conclusion": team_conclusion(members, found)}
        context["unassigned"] = awaiting_assignment(workspace)
    return render(request, "checkup/team_report.html" if members else "checkup/report.html", context)


def _finding(figures: Figures, chance: Chance) -> str:
    agreed, said = figures.agreement, []
    if figures.no_verdict == figures.size:
        return "It gave no usable verdict on any of these cases, so there is nothing to score."
    if figures.no_verdict:
        said.append(f"It gave no usable verdict on {plural(figures.no_verdict, 'case')}.")
    if figures.fpr and figures.fpr.n:
        said.append(f"It passed {figures.fpr.count:,} of the {plural(figures.fpr.n, 'answer')} that people failed.")
    said.append(f"It agreed with people on {agreed.count:,} of {plural(agreed.n, 'case')}")
    verdict, best = max(chance.always.items(), key=lambda each: each[1].count)
    if best.count >= agreed.count:
        return f"{' '.join(said)}; always saying “{verdict}” would agree on {best.count:,}."
    return f"{' '.join(said)}."
