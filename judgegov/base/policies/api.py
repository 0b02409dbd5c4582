from datetime import datetime
from typing import Annotated, Any

import django_filters as filters
from django.urls import URLPattern

from judgegov.base.access.roles import Ability
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown, Username, over
from judgegov.base.api.views import WorkspaceView, endpoint
from judgegov.base.policies.actions import revise
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current
from judgegov.base.policies.schema import Policy


class StoredPolicy(Shown):
    area: str
    version: int
    values: Any
    created_by: Username | None
    created_at: datetime


class ByArea(filters.FilterSet):
    area = filters.CharFilter()


class PolicyVersions(WorkspaceView):
    filterset_class = ByArea

    def get(self) -> Page[StoredPolicy]:
        """Every version of every policy, newest first."""
        return self.page(PolicyVersion.objects.filter(workspace=self.workspace).select_related("created_by"))


def policy_endpoint(kind: type[Policy]) -> URLPattern:
    """The route that reads an area of policy and, unless it has a page of its own, changes it."""

    class PolicyView(WorkspaceView):
        def get(self) -> Annotated[Any, kind]:
            """The policy in force."""
            return current(self.workspace, kind).model_dump(mode="json")

    class EditablePolicyView(PolicyView):
        def patch(self, body: Annotated[Any, kind]) -> Annotated[Any, kind]:
            """Put a new version in force. Settings that are left out stay as they are."""
            changed = kind.model_validate(over(current(self.workspace, kind).model_dump(), body), extra="forbid")
            revise(actor=self.actor, workspace=self.workspace, policy=changed)
            return self.get()

    route, name = f"policies/{kind.area}/", f"policy-{kind.area}"
    if kind.own_page:
        return endpoint(route, PolicyView, name=name, get=Ability.READ)
    return endpoint(route, EditablePolicyView, name=name, get=Ability.READ, patch=Ability(kind.edited_by))
