"""One page and one API route for each area of policy."""

from itertools import pairwise
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from judgegov.access.models import Workspace
from judgegov.access.roles import Ability, can
from judgegov.api.parsing import parse
from judgegov.api.views import WorkspaceView, endpoint
from judgegov.errors import NotFound
from judgegov.policies.actions import revise
from judgegov.policies.forms import PolicyForm
from judgegov.policies.models import PolicyVersion
from judgegov.policies.queries import current, current_version
from judgegov.policies.schema import AREAS, Policy
from judgegov.web.pages import Request, errors_on


def _areas() -> list[dict[str, str]]:
    kinds = sorted(AREAS.values(), key=lambda kind: (kind.area != "routing", kind.area))
    return [{"area": kind.area, "title": kind.heading(), "own_page": kind.own_page} for kind in kinds]


def _kind(area: str) -> type[Policy]:
    if area not in AREAS:
        raise NotFound(f"There is no policy “{area}”; there are {', '.join(sorted(AREAS))}.")
    return AREAS[area]


def policies(request: Request, workspace: Workspace) -> HttpResponse:
    return redirect("policy", workspace.slug, "routing")


def policy(request: Request, workspace: Workspace, area: str) -> HttpResponse:
    kind = _kind(area)
    if kind.own_page:
        return redirect(kind.own_page, workspace.slug)
    in_force, version = current_version(workspace, kind)
    form = PolicyForm(in_force, request.POST if request.method == "POST" else None)
    if typed := form.policy():
        with errors_on(form.main):
            saved = revise(actor=request.actor, workspace=workspace, policy=typed)
            messages.success(request, "Nothing changed." if saved == version else f"Version {saved} is in force.")
            return redirect("policy", workspace.slug, area)
    context = {
        "area": area,
        "areas": _areas(),
        "title": kind.heading(),
        "about": kind.__doc__,
        "form": form,
        "version": version,
        "editable": can(request.actor, Ability(kind.edited_by), workspace),
        "history": _history(workspace, kind),
    }
    return render(request, "site/policy.html", context)


def _history(workspace: Workspace, kind: type[Policy]) -> list[dict[str, Any]]:
    rows = list(
        PolicyVersion.objects.filter(workspace=workspace, area=kind.area)
        .select_related("created_by")
        .order_by("version")
    )
    values = [kind().model_dump(mode="json"), *(row.values for row in rows)]
    changes = [
        [(name, _told(old.get(name)), _told(value)) for name, value in new.items() if old.get(name) != value]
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


class PolicyVersionSerializer(serializers.ModelSerializer[PolicyVersion]):
    created_by = serializers.CharField(allow_null=True)

    class Meta:
        model = PolicyVersion
        fields = ["area", "version", "values", "created_by", "created_at"]


class PolicyVersions(WorkspaceView):
    serializer_class = PolicyVersionSerializer
    queryset = PolicyVersion.objects.select_related("created_by")
    filterset_fields = ["area"]

    @extend_schema(responses=PolicyVersionSerializer(many=True), operation_id="policy_versions")
    def get(self, request: ApiRequest) -> Response:
        """Every version of every policy, newest first."""
        return self.page_of(self.filter_queryset(self.get_queryset().filter(workspace=self.workspace)))


def policy_endpoint(kind: type[Policy]) -> URLPattern:
    """The route that reads an area of policy and, unless it has a page of its own, changes it."""

    class PolicyView(WorkspaceView):
        @extend_schema(responses=kind)
        def get(self, request: ApiRequest) -> Response:
            """The policy in force."""
            return Response(current(self.workspace, kind).model_dump(mode="json"))

    class EditablePolicyView(PolicyView):
        @extend_schema(request=kind, responses=kind)
        def patch(self, request: ApiRequest) -> Response:
            """Put a new version in force. Settings that are left out stay as they are."""
            changed = parse(request, kind, over=current(self.workspace, kind))
            revise(actor=self.actor, workspace=self.workspace, policy=changed)
            return self.get(request)

    route, name = f"policies/{kind.area}/", f"policy-{kind.area}"
    if kind.own_page:
        return endpoint(route, PolicyView, name=name, get=Ability.READ)
    return endpoint(route, EditablePolicyView, name=name, get=Ability.READ, patch=Ability(kind.edited_by))
