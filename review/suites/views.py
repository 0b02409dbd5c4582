from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused, without_flags
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, back, errors_on, paginate
from review.cases.models import Case, CaseText, Purpose
from review.imports.formats.sources import MB, Options, Source
from review.privacy.release import remedy
from review.suites.actions import Added, add_cases, add_file, remove_input
from review.suites.asking import ask_people_to_look, settle_waiting, unasked
from review.suites.checking import SuiteCheckRequest, address_of, conclusion_of
from review.suites.comparing import compare
from review.suites.queries import inputs_of, released, releases_of, sources_of, suites_of
from review.suites.rules import State, result_of
from review.suites.side_by_side import side_by_side
from review.suites.snippets import gate_command, run_program

LARGEST_FILE = 100 * MB
TONES = {"pass": "good", "fail": "bad", "insufficient_evidence": "warn"}


class FileForm(forms.Form):
    name = forms.CharField(label="Suite", max_length=200, help_text="A new name, or a suite to add to.")
    file = forms.FileField(
        label="File of inputs",
        help_text="CSV, Excel or JSON Lines with a column named input. By adding it you confirm that its"
        " inputs may be exported.",
    )


class CheckForm(InputForm):
    model = SuiteCheckRequest
    field_order = ["b", "a"]
    allow = forms.IntegerField(label="Regressions allowed", min_value=0, required=False)
    show = forms.ChoiceField(choices=[(each, each) for each in State], required=False, widget=forms.HiddenInput)


def suites(request: Request, workspace: Workspace) -> HttpResponse:
    form = FileForm(request.POST or None, request.FILES or None, initial={"name": request.GET.get("name")})
    if form.is_valid():
        with errors_on(form):
            name, file = form.cleaned_data["name"], form.cleaned_data["file"]
            if file.size > LARGEST_FILE:
                raise Refused(f"The file is larger than the limit of {LARGEST_FILE // MB} MB.", field="file")
            source = Source.from_bytes(file.name, file.read())
            added = add_file(actor=request.actor, workspace=workspace, name=name, source=source, options=Options())
            _announce(request, added)
            return redirect("suite", workspace.slug, added.suite.pk)
    page = paginate(request, suites_of(workspace).order_by("name"))
    page.rows = [(each, releases_of(each, 1)) for each in page.rows]
    return render(request, "suites/list.html", {"page": page, "form": form})


def _announce(request: Request, added: Added) -> None:
    done = f"Added {added.count:,} input{pluralize(added.count)} to" if added.count else "Nothing was new to"
    messages.success(request, " ".join([f"{done} the suite {added.suite}.", *map(without_flags, added.notes)]))


def suite(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(suites_of(workspace), pk=pk)
    if request.method == "POST":
        remove_input(actor=request.actor, suite=found, input_id=_number(request, "remove"))
        messages.success(request, "The input was removed.")
        return back(request)
    page, releases = paginate(request, inputs_of(found).order_by("pk")), releases_of(found)
    sources, copies = sources_of(page.rows), released(workspace, page.rows)
    texts = CaseText.objects.select_related("case").in_bulk(sources.values())
    causes = {each.cause for each in copies.values() if each.cause}
    page.rows = [(each, texts.get(sources.get(each.pk)), copies[each.pk].cause) for each in page.rows]
    context: dict[str, Any] = {
        "suite": found,
        "page": page,
        "remedies": [without_flags(remedy(cause, Purpose.EXPORT)) for cause in sorted(causes)],
        "releases": list(zip(releases[:10], [*releases[1:], None], strict=False)),
    }
    context["program"] = run_program(found, "NEW" if releases else "1.0")
    compared = [*(each.name for each in reversed(releases[:2])), "NEW"][:2] if releases else ["1.0", "NEW"]
    context["command"] = gate_command(found, compared, request.build_absolute_uri("/").rstrip("/"))
    if len(releases) > 1:
        latest = SuiteCheckRequest(a=releases[1].name, b=releases[0].name)
        rows = compare(request.actor, found, latest.a, latest.b)
        context |= {"latest": latest, "url": address_of(found, latest), "tone": TONES[result_of(rows, 0)]}
        context |= {"conclusion": conclusion_of(rows, latest), "waits": any(row.state == State.WAITING for row in rows)}
    return render(request, "suites/suite.html", context)


def check(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(suites_of(workspace), pk=pk)
    if not (names := [each.name for each in releases_of(found)]):
        return redirect("suite", workspace.slug, pk)
    asked = {"a": names[:2][-1], "b": names[0], **request.GET.dict()}
    form, choices = CheckForm(asked), [(name, name) for name in dict.fromkeys([*names, asked["a"], asked["b"]])]
    form.offer(a=choices, b=choices)
    context: dict[str, Any] = {"suite": found, "form": form}
    if form.is_valid():
        pair, show = form.input, form.cleaned_data["show"]
        rows = compare(request.actor, found, pair.a, pair.b)
        if request.method == "POST":
            settle_waiting(actor=request.actor, suite=found, rows=rows)
            return redirect(request.get_full_path())
        counts = Counter(row.state for row in rows)
        page = paginate(request, [row for row in rows if (row.state == show if show else row.state != State.UNCHANGED)])
        page.rows = side_by_side(request.actor, found, page.rows)
        context |= {
            "pair": pair,
            "page": page,
            "show": show,
            "waits": counts[State.WAITING],
            "tone": TONES[result_of(rows, pair.allow)],
            "conclusion": conclusion_of(rows, pair),
            "counts": [(state.value, counts[state]) for state in State if counts[state]],
            "unasked": len(unasked([answer for row in rows for answer in row.undecided])),
        }
    return render(request, "suites/check.html", context)


def look(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(workspace.suites, pk=pk)
    ask_people_to_look(actor=request.actor, suite=found, case_id=_number(request, "case"))
    return render(request, "suites/asked.html") if request.htmx else back(request)


def never_again(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    case = get_object_or_404(Case, workspace=workspace, pk=pk, sealed=False)
    cases, name = Case.objects.filter(pk=case.pk), request.POST.get("name", "")
    added = add_cases(actor=request.actor, workspace=workspace, name=name, cases=cases)
    _announce(request, added)
    for copy in released(workspace, list(added.suite.inputs.filter(source=case))).values():
        if not copy.allowed:
            advice = without_flags(remedy(copy.cause, Purpose.EXPORT))
            messages.warning(request, f"Your pipeline can't fetch this input yet. {advice}")
    return redirect("case", workspace.slug, pk)


def _number(request: Request, name: str) -> int:
    given = request.POST.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 19 else 0
