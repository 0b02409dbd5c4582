"""The case list, and the pages for what is done with its filter."""

from collections.abc import Mapping
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from pydantic import BaseModel, ValidationError

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, errors_on
from review.browse.bulk import ACTIONS, BulkRequest, selected, start_action
from review.browse.explorer_api import SelectionExport
from review.browse.filters import CaseFilter
from review.browse.lines import page_of_cases
from review.browse.models import BulkAction
from review.browse.saving import ViewRequest, delete_view, forecast_rule, save_view, set_rule
from review.cases.parsing import problems_in
from review.criteria.queries import current_criteria
from review.exports.actions import Export
from review.exports.views import download_of
from review.routing.filters import ANY_METADATA, METADATA
from review.routing.policy import OwnRule, RoutingPolicy

Input = TypeVar("Input", bound=BaseModel)
# The others come with "More filters", and show while they are in use.
ALWAYS_SHOWN = {"q", "verdict", "people", "status", "reason"}
_BY_LINK_ONLY = {"ids", "judge", ANY_METADATA}
# A form can't name a field by what is typed into another, so it sends these two and is redirected.
KEY, VALUE = "metadata_key", "metadata_value"
FILTERS = [*CaseFilter.base_filters, KEY, VALUE]


def _conditions(query: Mapping[str, Any]) -> dict[str, str]:
    found = {name: value for name, value in query.items() if value.strip() and name not in ("page", KEY, VALUE)}
    if key := query.get(KEY, "").strip():
        found[METADATA + key] = query.get(VALUE, "").strip() or "*"
    elif query.get(VALUE):
        raise Refused("Give the metadata key that this value belongs to.")
    return found


def _url(page: str, workspace: Workspace, conditions: Mapping[str, str]) -> str:
    return reverse(page, args=[workspace.slug], query=conditions)


def _fitted(form: forms.Form, workspace: Workspace) -> forms.Form:
    """Offers only the verdicts and criteria that this workspace has."""
    for name, field in form.fields.items():
        if name in ("verdict", "people", "outcome"):
            options = [(verdict, verdict.capitalize()) for verdict in workspace.verdicts]
        elif name.endswith("criterion"):
            options = [(each.key, each.title) for each in current_criteria(workspace).table.criteria]
        elif name == "kind":
            options = [(str(each.pk), each.name) for each in workspace.failure_kinds.order_by("name")]
        elif isinstance(field, forms.NullBooleanField):
            field.widget.choices = [("", "Any"), ("true", "Yes"), ("false", "No")]
            continue
        elif isinstance(field, forms.ChoiceField):
            options = [choice for choice in field.choices if choice[0]]  # type: ignore[union-attr,index,misc]
        else:
            continue
        if (given := form.data.get(name)) and given not in dict(options):
            options.append((given, given))
        field.widget = forms.Select(choices=[("", "Default" if name == "origin" else "Any"), *options])
    return form


def cases(request: Request, workspace: Workspace) -> HttpResponse:
    conditions = _conditions(request.GET)
    if KEY in request.GET:
        return redirect(_url("cases", workspace, conditions))
    asked = CaseFilter(conditions, offered=ALWAYS_SHOWN)
    views = list(workspace.saved_views.order_by("name").values("id", "name", "filter"))
    context: dict[str, Any] = {
        "query": urlencode(conditions),
        "views": [view | {"query": urlencode(view["filter"])} for view in views],
        "view": next((view for view in views if view["filter"] == conditions), None),
        "actions": {key: each.title for key, each in ACTIONS.items() if key != "suite" or not workspace.is_pairwise},
    }
    if asked.is_valid():
        context["page"] = page_of_cases(request, workspace, asked.cases(request.actor, workspace))
        context["unsearched"] = asked.unsearched(workspace)
    return render(request, "browse/list.html", context | {"form": _fitted(asked.form, workspace)})


def more_filters(request: Request, workspace: Workspace) -> HttpResponse:
    rest = CaseFilter.base_filters.keys() - ALWAYS_SHOWN - _BY_LINK_ONLY - request.GET.keys()
    return render(request, "browse/more_filters.html", {"form": _fitted(CaseFilter(offered=rest).form, workspace)})


def count(request: Request, workspace: Workspace) -> HttpResponse:
    """Apart from the list, since it can cost more than a page of it."""
    asked = CaseFilter(request.GET)
    if not asked.is_valid():
        raise Refused("The filter is not valid.")
    return render(request, "browse/count.html", {"count": asked.matching(request.actor, workspace).count()})


def _posted(model: type[Input], request: Request, **more: Any) -> Input:
    """The filter is that of the list that the form was on."""
    given = {name: request.POST[name] for name in model.model_fields if name in request.POST}
    try:
        return model(**given | {"filter": _conditions(QueryDict(request.POST.get("filter", "")))} | more)
    except ValidationError as error:
        problem = problems_in("", error)[0]
        raise Refused(f"{problem.field.capitalize()}: {problem.message}.") from None


def _chosen(request: Request) -> dict[str, Any]:
    if request.POST.get("on") == "all":
        return {}
    if not (ids := request.POST.getlist("case")):
        raise Refused("Tick some cases, or choose “All that match”.")
    return {"filter": {"ids": ",".join(ids)}}


def act(request: Request, workspace: Workspace) -> HttpResponse:
    asked = _posted(BulkRequest, request, **_chosen(request))
    return redirect(
        "case-action", workspace.slug, start_action(actor=request.actor, workspace=workspace, request=asked).pk
    )


def action(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    asked = get_object_or_404(BulkAction, job__workspace=workspace, pk=pk)
    context = {"asked": asked, "job": asked.job, "words": ACTIONS[asked.action], "rest": asked.job.done - asked.changed}
    return render(request, "browse/action.html", context)


def export(request: Request, workspace: Workspace) -> HttpResponseBase:
    asked = _posted(SelectionExport, request, **_chosen(request))
    among = selected(request.actor, workspace, asked.filter)
    return download_of(Export(actor=request.actor, workspace=workspace, what="cases", among=among), asked.file_format)


def views(request: Request, workspace: Workspace) -> HttpResponse:
    if (view_id := request.POST.get("delete", "")).isdecimal():
        delete_view(actor=request.actor, workspace=workspace, view_id=int(view_id))
        messages.success(request, "The view is deleted.")
        return redirect("cases", workspace.slug)
    view = save_view(actor=request.actor, workspace=workspace, request=_posted(ViewRequest, request))
    return redirect(_url("cases", workspace, view.filter))


class RuleForm(InputForm):
    model = OwnRule
    omitted = ("filter",)
    conditions: Mapping[str, str] = {}

    def adjusted(self) -> dict[str, Any]:
        return {"filter": self.conditions}


def rules(request: Request, workspace: Workspace) -> HttpResponse:
    """The rules in force and, with a filter in the address, the one that it would make."""
    if "remove" in request.POST:
        set_rule(actor=request.actor, workspace=workspace, name=request.POST["remove"], rule=None)
        messages.success(request, "The rule is removed. The cases that it sent stay with people.")
        return redirect("own-rules", workspace.slug)
    in_force, conditions = current(workspace, RoutingPolicy).own_rules, _conditions(request.GET)
    context: dict[str, Any] = {"rules": [(rule, urlencode(rule.filter)) for rule in in_force], "conditions": conditions}
    if conditions:
        same = next((dict(rule) for rule in in_force if rule.filter == conditions), None)
        initial = same or workspace.saved_views.filter(filter=conditions).values("name").first()
        form = RuleForm(request.POST or None, initial=initial)
        form.conditions = conditions
        if form.is_valid():
            with errors_on(form):
                set_rule(actor=request.actor, workspace=workspace, name=form.input.name, rule=form.input)
                messages.success(request, "The rule is in force, for new cases and for metadata that comes late.")
                return redirect("own-rules", workspace.slug)
        try:
            context |= {"forecast": forecast_rule(request.actor, workspace, conditions), "form": form}
        except Refused as refusal:
            context["refusal"] = refusal.message
    return render(request, "browse/rules.html", context | {"query": urlencode(conditions)})
