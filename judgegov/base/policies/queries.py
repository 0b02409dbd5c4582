from typing import Any, TypeVar

from django.db.models import QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.schema import Policy

P = TypeVar("P", bound=Policy)


@composed_once
def _newest(workspace_id: int, area: str) -> QuerySet[Any]:
    versions = PolicyVersion.objects.filter(workspace=workspace_id, area=area)
    return versions.order_by("-version").values_list("values", "version")[:1]


def current(workspace: Workspace, kind: type[P]) -> P:
    return current_version(workspace, kind)[0]


def current_version(workspace: Workspace, kind: type[P]) -> tuple[P, int]:
    """The policy in force and its version; the defaults are version 0."""
    for values, version in _newest(workspace.pk, kind.area):
        return kind.model_validate(values), version
    return kind(), 0


def as_of_version(workspace: Workspace, kind: type[P], version: int) -> P:
    row = PolicyVersion.objects.filter(workspace=workspace, area=kind.area, version=version).first()
    return kind.model_validate(row.values) if row else kind()
