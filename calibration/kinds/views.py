from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from calibration.kinds.actions import KindJudgeRequest, calibrate_on_answers, make_judge, redact_answered
from calibration.kinds.queries import answers, awaiting_others, held_back
from calibration.runs.queries import calibrations_of
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused, without_flags
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.authority.state import Authority
from review.calls.keys import allowed_key_variables
from review.criteria.queries import current_criteria
from review.judges.queries import find_judge
from review.labels.models import RatingText
from review.notes import actions, suggesting
from review.notes.counting import Tally
from review.notes.models import FailureKind
from review.notes.queries import find_kind, in_kind, notes_of, unsorted
from review.notes.reading import traffic_of
from review.privacy.release import PERSONAL_DATA, remedy

NOTES_A_PAGE = 50
ENOUGH_ANSWERS = 30


class JudgeForKindForm(InputForm):
    model = KindJudgeRequest
    provider = forms.ChoiceField(choices=[("openai", "OpenAI-compatible"), ("anthropic", "Anthropic")])
    critical = forms.BooleanField(label="This failure fails the case", required=False)

    def __init__(self, kind: FailureKind, data: Any) -> None:
        has_team = bool(Authority(kind.workspace).members)
        called = list(suggesting.callable_judges(kind.workspace).values_list("name", flat=True))
        super().__init__(data, initial={"critical": not has_team, "like": called[-1:]})
        self.offer(
            like=[*((name, name) for name in called), ("", "The model below")],
            key_variable=[("", "No key"), *((name, name) for name in allowed_key_variables())],
        )
        if not called:
            del self.fields["like"]
        if has_team:
            self.fields["critical"].help_text = "Your live team then forms anew, and must earn its authority again."


def _found(request: Request, notes: QuerySet[RatingText]) -> QuerySet[RatingText]:
    return notes.filter(reason__icontains=words) if (words := request.GET.get("q", "").strip()) else notes


def _listing(request: Request, workspace: Workspace, notes: QuerySet[RatingText]) -> dict[str, Any]:
    tally, page = Tally(request.actor, workspace), paginate(request, notes.select_related("case"), NOTES_A_PAGE)
    kinds = {each.kind.pk: each.kind for each in tally.kinds}
    page.rows = [(note, [kinds[pk] for pk in note.kinds if pk in kinds]) for note in page.rows]
    return {"tally": tally, "page": page, "matching": notes.count(), "q": request.GET.get("q", "")}


def _numbers(request: Request, name: str) -> list[int]:
    given = [each for value in request.POST.getlist(name) for each in value.split()]
    return [int(each) for each in given if each.isdecimal() and len(each) < 19]


def _chosen(request: Request, notes: QuerySet[RatingText]) -> list[int]:
    if chosen := list(notes.values_list("pk", flat=True)) if "every" in request.POST else _numbers(request, "note"):
        return chosen
    raise Refused("Select some notes first.")


def _sort(request: Request, workspace: Workspace, note_ids: list[int], out_of: FailureKind | None = None) -> None:
    name = request.POST.get("into") or request.POST.get("name", "")
    kind = actions.sort_notes(actor=request.actor, workspace=workspace, note_ids=note_ids, name=name, out_of=out_of)
    messages.success(request, f"Put {len(note_ids):,} note{pluralize(len(note_ids))} in “{kind}”.")


def notes(request: Request, workspace: Workspace) -> HttpResponse:
    everything, show_all = notes_of(request.actor, workspace), "all" in request.GET
    listed = _found(request, everything if show_all else unsorted(everything))
    if request.method == "POST":
        _sort(request, workspace, _chosen(request, listed))
        return redirect(request.get_full_path())
    context = {"show_all": show_all, "has_notes": everything.exists(), "has_traffic": traffic_of(workspace).exists()}
    return render(request, "notes/notes.html", _listing(request, workspace, listed) | context)


def suggestions(request: Request, workspace: Workspace) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        if "judge" in request.POST:
            suggesting.ask_model(actor=actor, judge=find_judge(workspace, request.POST["judge"]))
        else:
            left_out = set(_numbers(request, "left_out"))
            _sort(request, workspace, [pk for pk in _numbers(request, "notes") if pk not in left_out])
        return redirect("notes-suggested", workspace.slug)
    by_model = suggesting.suggested_by_model(actor, workspace)
    context = {
        "groups": by_model or suggesting.suggest_by_words(actor, workspace),
        "by_model": bool(by_model),
        "job": suggesting.latest_job(workspace),
        "judges": suggesting.callable_judges(workspace),
        "kinds": workspace.failure_kinds.order_by("name"),
        "most": suggesting.MOST_FOR_A_MODEL,
    }
    return render(request, "notes/suggested.html", context)


def kind(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    actor, found = request.actor, find_kind(workspace, pk)
    listed = _found(request, in_kind(notes_of(actor, workspace), found))
    form = JudgeForKindForm(found, request.POST if request.POST.get("do") == "judge" else None)
    if form.is_valid():
        with errors_on(form):
            make_judge(actor=actor, kind=found, request=form.input)
            messages.success(request, "The criterion is published, and its judge is in shadow.")
            return redirect("kind", workspace.slug, pk)
    elif request.method == "POST" and not form.is_bound:
        return _change(request, found, listed)
    context = _listing(request, workspace, listed)
    context |= {"kind": found, "counted": context["tally"].of(found), "form": form, "enough": ENOUGH_ANSWERS}
    if found.judge and found.judge.criterion in current_criteria(workspace).table.by_key:
        context["asked"] = _answers_so_far(found)
        context["calibration"] = calibrations_of(workspace).filter(judge=found.judge).first()
    return render(request, "notes/kind.html", context)


def _answers_so_far(kind: FailureKind) -> dict[str, Any]:
    said = answers(kind)
    causes = Counter(held_back(kind, said).values())
    return {
        "all": len(said),
        "yes": list(said.values()).count("fail"),
        "waiting": awaiting_others(kind),
        "held_back": causes.total(),
        "causes": sorted({cause.replace("_", " ") for cause, _ in causes}),
        "remedies": sorted({without_flags(remedy(*each)) for each in causes}),
        "personal": sum(count for (cause, _), count in causes.items() if cause == PERSONAL_DATA),
    }


def _change(request: Request, kind: FailureKind, listed: QuerySet[RatingText]) -> HttpResponse:
    actor, workspace = request.actor, kind.workspace
    match request.POST.get("do"):
        case "rename":
            actions.rename_kind(actor=actor, kind=kind, name=request.POST.get("name", ""))
        case "merge":
            into = find_kind(workspace, next(iter(_numbers(request, "other")), 0))
            actions.merge_kinds(actor=actor, kind=kind, into=into)
            messages.success(request, f"“{kind}” is now part of this kind.")
            return redirect("kind", workspace.slug, into.pk)
        case "delete":
            actions.delete_kind(actor=actor, kind=kind)
            return redirect("notes", workspace.slug)
        case "calibrate" | "redact" as asked:
            if asked == "redact":
                redacted = redact_answered(actor=actor, kind=kind)
                messages.success(request, f"Redacted the findings in {redacted:,} case{pluralize(redacted)}.")
            made, admission = calibrate_on_answers(actor=actor, kind=kind)
            for line in admission.advice():
                messages.warning(request, without_flags(line))
            return redirect("calibration-request", workspace.slug, made.pk)
        case "take_out":
            actions.take_out(actor=actor, kind=kind, note_ids=_chosen(request, listed))
        case _:
            _sort(request, workspace, _chosen(request, listed), out_of=kind)
    return redirect(request.get_full_path())
