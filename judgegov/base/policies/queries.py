from typing import TypeVar

from judgegov.base.access.models import Workspace
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.schema import Policy
from judgegov.base.rows import fetch_one

P = TypeVar("P", bound=Policy)
# A posted case asks this six times, and the ORM takes longer to compose it than PostgreSQL to answer.
_NEWEST = "SELECT * FROM policies_policyversion WHERE workspace_id = %s AND area = %s ORDER BY version DESC LIMIT 1"


def current(workspace: Workspace, kind: type[P]) -> P:
    return current_version(workspace, kind)[0]


def current_version(workspace: Workspace, kind: type[P]) -> tuple[P, int]:
    """The policy in force and its version; the defaults are version 0."""
    row = fetch_one(PolicyVersion, _NEWEST, [workspace.pk, kind.area])
    return (kind.model_validate(row.values), row.version) if row else (kind(), 0)


def as_of_version(workspace: Workspace, kind: type[P], version: int) -> P:
    row = PolicyVersion.objects.filter(workspace=workspace, area=kind.area, version=version).first()
    return kind.model_validate(row.values) if row else kind()
