"""API routes for workspaces, members and tokens."""

from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request

from judgegov.base.access.actions import find_user
from judgegov.base.access.invitations import invite
from judgegov.base.access.models import Role
from judgegov.base.access.queries import members_of
from judgegov.base.access.roles import require_site_admin, workspaces_for
from judgegov.base.access.tokens import revoke_token
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.signature import Created
from judgegov.base.api.views import SiteView, WorkspaceView
from judgegov.workspaces.actions import change_roles, create_workspace
from review.criteria.starters import STARTERS
from review.criteria.table import build_table
from review.routing.policy import RoutingPolicy


class NewWorkspace(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, use_enum_values=True)

    slug: str = Field(max_length=60, pattern=r"^[-a-zA-Z0-9_]+$")
    name: str = Field("", max_length=60)
    kind: Literal["pointwise", "pairwise"]
    judge: str = Field("", max_length=200)
    judge_for: dict[str, str] = Field({}, max_length=100, description="In place of `judge`: one for each criterion.")
    provisional: bool = Field(False, description="Trust the judge for 30 days with no evidence. This is recorded.")
    watch_only: bool = Field(False, description="People get the random sample, and other cases stay undecided.")
    raters: int = Field(2, ge=1, le=20)
    starter: Literal[*(each.key for each in STARTERS)] | None = None  # type: ignore[valid-type]
    criteria: list[dict[str, Any]] | None = None


class StoredWorkspace(Shown):
    slug: str
    name: str
    kind: Literal["pointwise", "pairwise"]


class Roles(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, use_enum_values=True)

    roles: list[Role]


class MemberRoles(Roles):
    username: str
    is_active: bool


class NewInvitation(Roles):
    email: str = Field("", max_length=254, pattern=r"^$|^[^@\s]+@[^@\s]+$")


class Invitation(NewInvitation):
    link: str


class OwnToken(Shown):
    id: int
    name: str
    prefix: str
    state: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class Workspaces(SiteView):
    def authorise(self, request: Request) -> None:
        if request.method == "POST":
            require_site_admin(self.actor)

    def get(self) -> Page[StoredWorkspace]:
        """The workspaces in which you hold a role."""
        return self.page(workspaces_for(self.actor))

    def post(self, body: NewWorkspace) -> Created[StoredWorkspace]:
        """Create a workspace, of which you become admin. For site admins."""
        given = body.model_dump(exclude_none=True)
        table = build_table({"criteria": given.pop("criteria")}) if "criteria" in given else None
        policy = RoutingPolicy(raters=given.pop("raters"), watch_only=given.pop("watch_only"))
        workspace = create_workspace(actor=self.actor, table=table, policy=policy, **given)
        return StoredWorkspace.model_validate(workspace)


class Members(WorkspaceView):
    def get(self) -> Page[MemberRoles]:
        """The workspace's members, with their roles."""
        return self.page(members_of(self.workspace))


class Member(WorkspaceView):
    def put(self, username: str, body: Roles) -> Roles:
        """Set an existing user's roles. An empty list removes them from the workspace."""
        change_roles(actor=self.actor, workspace=self.workspace, user=find_user(username), roles=body.roles)
        return body


class Invitations(WorkspaceView):
    def post(self, body: NewInvitation) -> Created[Invitation]:
        """Make a link that gives these roles once, within a week."""
        return Invitation(**dict(body), link=invite(actor=self.actor, workspace=self.workspace, **dict(body)))


class Tokens(SiteView):
    def get(self) -> Page[OwnToken]:
        """Your tokens. A token can't make another, or it could outlive its own expiry."""
        return self.page(self.actor.person.tokens.all())


class OneToken(SiteView):
    def delete(self, id: int) -> None:
        """Revoke one of your tokens."""
        revoke_token(actor=self.actor, token=get_object_or_404(self.actor.person.tokens, pk=id))
