from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.ui.forms import DayInput
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, paginate
from review.cases.models import Purpose
from review.cases.parsing import printable
from review.cases.spellings import is_no_verdict, is_verdict, normalise_verdict
from review.criteria.queries import current_criteria
from review.imports import uploads as actions
from review.imports.formats.cells import as_number, is_number
from review.imports.formats.columns import IGNORE, KEEP, plain_name, record_columns, target_named
from review.imports.formats.mapping import Column
from review.imports.formats.reading import TOOLS
from review.imports.models import Upload
from review.imports.options import ImportOptions
from review.imports.queries import UploadPreview, find_upload, preview
from review.judges.queries import judges_of

FORMATS = [
    ("", "Recognise it"),
    ("json", "JSON or JSON Lines records"),
    ("csv", "CSV or TSV table"),
    *((tool.key, tool.title) for tool in TOOLS if not tool.completes),
]
ENCODINGS = [
    ("", "UTF-8"),
    ("cp1252", "Western European (cp1252: Excel on Windows)"),
    ("utf-16", "UTF-16 (Excel's Unicode Text)"),
    ("cp1250", "Central European (cp1250)"),
    ("cp1251", "Cyrillic (cp1251)"),
    ("cp1253", "Greek (cp1253)"),
    ("cp1254", "Turkish (cp1254)"),
    ("cp1255", "Hebrew (cp1255)"),
    ("cp1256", "Arabic (cp1256)"),
    ("cp932", "Japanese (cp932)"),
    ("gb18030", "Simplified Chinese (gb18030)"),
    ("cp950", "Traditional Chinese (cp950)"),
    ("cp949", "Korean (cp949)"),
    ("mac-roman", "Mac Roman"),
]
_PART_TITLES = {"case": "Case", "judgment": "Judge's verdict", "label": "Human label"}
WIDGETS: dict[str, forms.Widget] = {
    "format": forms.Select(choices=FORMATS),
    "encoding": forms.Select(choices=ENCODINGS),
    "dates": forms.Select(
        choices=[("", "Ask me if it comes up"), ("day-first", "1 February"), ("month-first", "2 January")]
    ),
    "judge": forms.TextInput({"list": "judges", "autocomplete": "off"}),
    "skip_labels": forms.CheckboxInput(),
    "rights": forms.CheckboxSelectMultiple(choices=Purpose.choices),
    "rights_until": DayInput(format="%Y-%m-%d"),
    "purpose": forms.Select(
        choices=[("", "As the set has it"), ("representative", "Representative"), ("stress", "Stress")]
    ),
}


class OptionsForm(InputForm):
    model = ImportOptions
    omitted = ["mapping", "skip_partial_labels"]

    def __init__(self, data: Any, *, workspace: Workspace, chosen: ImportOptions, preview: UploadPreview) -> None:
        super().__init__(data, initial=chosen.model_dump())
        for name, widget in WIDGETS.items():
            made = self.fields[name]
            self.fields[name] = forms.Field(required=False, label=made.label, help_text=made.help_text, widget=widget)
        self.columns = preview.columns
        common = _targets(workspace, self.columns)
        for number, column in enumerate(self.columns):
            offered = [*common, *_own_targets(column)]
            field = forms.ChoiceField(label=f"Field for {column.name}", choices=offered, required=False)
            self.fields[f"column-{number}"], self.initial[f"column-{number}"] = field, column.target

    def mapping_rows(self) -> list[tuple[Column, forms.BoundField]]:
        return [(column, self[f"column-{number}"]) for number, column in enumerate(self.columns)]

    def adjusted(self) -> dict[str, Any]:
        mapping = {column.name: self.cleaned_data.get(field.name) for column, field in self.mapping_rows()}
        for column in (column for column in self.columns if mapping[column.name] == column.target):
            mapping[column.name] = column.worth_keeping
        return {"mapping": {name: target for name, target in mapping.items() if target}}


def _targets(workspace: Workspace, columns: list[Column]) -> list[Any]:
    """The fields that a case of this workspace can have, and any other that a column already has."""
    criteria = list(current_criteria(workspace).table.by_key)
    names = record_columns(workspace.kind, criteria)
    names += [] if workspace.is_pairwise else ["verdict_inverted", "label_inverted", "test_result", "run_status"]
    names += [] if workspace.is_pairwise else [f"label_on:{key}" for key in criteria]
    names += [] if workspace.is_pairwise else dict.fromkeys(rule for column in columns for rule in _rules_for(column))
    groups: dict[str, list[tuple[str, str]]] = {title: [] for title in _PART_TITLES.values()}
    for name in dict.fromkeys([*names, *(column.target for column in columns)]):
        if (target := target_named(name)) and not target.by:
            groups[_PART_TITLES[target.part]].append((name, target.title))
    return [("", "Choose…"), (KEEP, "Keep as metadata"), (IGNORE, "Leave out"), *groups.items()]


def _own_targets(column: Column) -> list[Any]:
    """For a table with a column for each judge or rater."""
    fields = ("verdict", "verdict_inverted", "score", "label", "label_inverted")
    names = dict.fromkeys([*(f"{field}_by:{column.name}" for field in fields), column.target])
    own = [(name, target.title) for name in names if (target := target_named(name)) and target.by]
    return [("One of several judges or raters", own)]


def _rules_for(column: Column) -> list[str]:
    """Ways to make a verdict of the numbers or categories in a column that nothing else explains."""
    values = list(dict.fromkeys(printable(str(value)[:100]) for value in column.examples))
    unread = column.target in ("verdict", "label") and not all(is_verdict(v) or is_no_verdict(v) for v in values)
    if not values or not (column.target == "" or unread or all(map(is_number, values))):
        return []
    if all(map(is_number, values)):
        marks = ("0.5", "0.7", "0.8", "0.9", "1") if max(map(as_number, values)) <= 1 else ("3", "4", "5", "7")
        lows = ("0", "0.1", "0.2", "0.3", "0.5") if marks[0] == "0.5" else ("1", "2", "3")
        rules = [*(f"from:{mark}" for mark in marks), *(f"up_to:{mark}" for mark in lows)]
    else:
        rules = [f"if:{plain_name(value)}" for value in values if len(values) <= 8 and len(value) <= 30]
        words = {normalise_verdict(value): plain_name(value) for value in values if is_verdict(value)}
        rules += [f"either:{words.get('pass', 'pass')}/{words.get('fail', 'fail')}"] if words else []
    return [f"{whose}_{rule}" for whose in ("verdict", "label") for rule in rules]


def uploads(request: Request, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        upload = actions.receive(actor=request.actor, workspace=workspace, files=request.FILES.getlist("files"))
        if actions.carry_over_choices(actor=request.actor, upload=upload):
            messages.info(request, "The judge, rights and other choices of your last upload are filled in. Check them.")
        return redirect("upload", workspace.slug, upload.pk)
    listed = Upload.objects.filter(workspace=workspace).select_related("created_by").defer("problems").order_by("-pk")
    context = {"page": paginate(request, listed, 15), "limit": actions.MAX_UPLOAD_BYTES // 2**30}
    return render(request, "imports/list.html", context)


def upload(request: Request, workspace: Workspace, upload_id: int) -> HttpResponse:
    found = find_upload(request.actor, workspace, upload_id)
    if found.state != Upload.State.DRAFT:
        return render(request, "imports/run.html", {"upload": found})
    shown, chosen = preview(found), ImportOptions.model_validate(found.choices)
    form = OptionsForm(request.POST or None, workspace=workspace, chosen=chosen, preview=shown)
    if form.is_valid():
        found = actions.choose(actor=request.actor, workspace=workspace, upload_id=found.pk, choices=form.input)
        step = request.POST.get("step")
        if step in ("check", "import") and not preview(found).questions:
            actions.start(actor=request.actor, workspace=workspace, upload_id=found.pk, dry_run=step == "check")
        return redirect("upload", workspace.slug, found.pk)
    context = {
        "upload": found,
        "preview": shown,
        "form": form,
        "problems": paginate(request, shown.questions or found.problems or shown.problems, 20),
        "judges": judges_of(workspace),
    }
    return render(request, "imports/draft.html", context)


def discard(request: Request, workspace: Workspace, upload_id: int) -> HttpResponse:
    actions.discard(actor=request.actor, workspace=workspace, upload_id=upload_id)
    messages.success(request, "The upload was discarded, and none of it was stored.")
    return redirect("uploads", workspace.slug)
