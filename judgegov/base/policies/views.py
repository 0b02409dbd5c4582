"""One page for each area of policy."""

from itertools import pairwise
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.errors import NotFound
from judgegov.base.policies.actions import revise
from judgegov.base.policies.forms import PolicyForm
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current_version
from judgegov.base.policies.schema import AREAS, Policy
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.inputs import properties_of
from judgegov.base.ui.pages import Request, errors_on

# One page and one API route for each area of policy.


def _areas() -> list[dict[str, str]]:
    kinds = sorted(AREAS.values(), key=lambda kind: (kind.area != "routing", kind.area))
    return [{"area": kind.area, "title": kind.heading(), "own_page": kind.own_page} for kind in kinds]


def _kind(area: str) -> type[Policy]:
    if area not in AREAS:
        raise NotFound(f"There is no policy “{area}”; there are {', '.join(sorted(AREAS))}.")
    return AREAS[area]


def policies(request: Request, workspace: Workspace) -> HttpResponse:
    return redirect("policy", workspace.slug, "routing")


@edits_in_turn
def policy(request: Request, workspace: Workspace, area: str) -> HttpResponse:
    kind = _kind(area)
    if kind.own_page:
        return redirect(kind.own_page, workspace.slug)
    in_force, version = current_version(workspace, kind)
    form = PolicyForm(in_force, request.POST if request.method == "POST" else None)
    edit = Edit(request, in_force.model_dump(mode="json"))
    if typed := form.policy():
        with errors_on(form.main):
            edit.check()
            saved = revise(actor=request.actor, workspace=workspace, policy=typed)
            messages.success(request, "Nothing changed." if saved == version else f"Version {saved} is in force.")
            return redirect("policy", workspace.slug, area)
    context = {
        "area": area,
        "areas": _areas(),
        "title": kind.heading(),
        "about": kind.__doc__,
        "form": form,
        "edit": edit,
        "version": version,
        "editable": can(request.actor, Ability(kind.edited_by), workspace),
        "history": _history(workspace, kind),
    }
    return render(request, "policies/policy.html", context)


def _history(workspace: Workspace, kind: type[Policy]) -> list[dict[str, Any]]:
    rows = list(
        PolicyVersion.objects.filter(workspace=workspace, area=kind.area)
        .select_related("created_by")
        .order_by("version")
    )
    values = [kind().model_dump(mode="json"), *(row.values for row in rows)]
    titles = {name: spec["title"] for name, spec in properties_of(kind).items()}
    changes = [
        [
            (titles.get(name, name), _told(old.get(name)), _told(value))
            for name, value in new.items()
            if old.get(name) != value
        ]
        for old, new in pairwise(values)
    ]
    return [{"row": row, "changes": changed} for row, changed in zip(rows, changes, strict=True)][::-1]


def _told(value: Any) -> str:
    """A stored setting as the form shows it, without brackets and quotes."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_told(each)}" for key, each in value.items() if each not in (None, "", []))
    if isinstance(value, list):
        return "; ".join(map(_told, value)) or "none"
    return "none" if value is None else str(value)
