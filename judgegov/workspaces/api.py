"""API routes for workspaces, members and tokens."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.access.actions import find_user
from judgegov.base.access.invitations import invite
from judgegov.base.access.models import Role, Token, Workspace
from judgegov.base.access.queries import members_of
from judgegov.base.access.roles import require_site_admin, workspaces_for
from judgegov.base.access.tokens import revoke_token
from judgegov.base.api.views import SiteView, WorkspaceView
from judgegov.workspaces.actions import change_roles, create_workspace
from review.criteria.starters import STARTERS
from review.criteria.table import build_table
from review.routing.policy import RoutingPolicy


class WorkspaceSerializer(serializers.Serializer[Any]):
    slug = serializers.SlugField(max_length=60)
    name = serializers.CharField(max_length=60, required=False)
    kind = serializers.ChoiceField(Workspace.Kind.choices)
    judge = serializers.CharField(max_length=200, write_only=True, required=False)
    provisional = serializers.BooleanField(
        write_only=True, default=False, help_text="Trust the judge for 30 days with no evidence. This is recorded."
    )
    raters = serializers.IntegerField(min_value=1, max_value=20, write_only=True, default=2)
    starter = serializers.ChoiceField([each.key for each in STARTERS], write_only=True, required=False)
    criteria = serializers.ListField(child=serializers.DictField(), write_only=True, required=False)


class RolesSerializer(serializers.Serializer[Any]):
    roles = serializers.ListField(child=serializers.ChoiceField(Role.choices))


class MemberSerializer(RolesSerializer):
    username = serializers.CharField()
    is_active = serializers.BooleanField()


class InvitationSerializer(RolesSerializer):
    email = serializers.EmailField(required=False)
    link = serializers.CharField(read_only=True)


class TokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "name", "prefix", "state", "created_at", "expires_at", "last_used_at"]


class Workspaces(SiteView):
    serializer_class = WorkspaceSerializer

    @extend_schema(responses=WorkspaceSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The workspaces in which you hold a role."""
        return self.page_of(workspaces_for(self.actor))

    @extend_schema(responses={201: WorkspaceSerializer})
    def post(self, request: Request) -> Response:
        """Create a workspace, of which you become admin. For site admins."""
        require_site_admin(self.actor)
        given = self.validated(WorkspaceSerializer)
        table = build_table({"criteria": given.pop("criteria")}) if "criteria" in given else None
        policy = RoutingPolicy(raters=given.pop("raters"))
        workspace = create_workspace(actor=self.actor, table=table, policy=policy, **given)
        return Response(WorkspaceSerializer(workspace).data, status=201)


class Members(WorkspaceView):
    serializer_class = MemberSerializer

    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page_of(members_of(self.workspace))


class Member(WorkspaceView):
    serializer_class = RolesSerializer

    def put(self, request: Request, username: str) -> Response:
        """Set an existing user's roles. An empty list removes them from the workspace."""
        given = self.validated(RolesSerializer)
        change_roles(actor=self.actor, workspace=self.workspace, user=find_user(username), **given)
        return Response(given)


class Invitations(WorkspaceView):
    serializer_class = InvitationSerializer

    @extend_schema(responses={201: InvitationSerializer})
    def post(self, request: Request) -> Response:
        """Make a link that gives these roles once, within a week."""
        given = self.validated(InvitationSerializer)
        return Response({**given, "link": invite(actor=self.actor, workspace=self.workspace, **given)}, status=201)


class Tokens(SiteView):
    serializer_class = TokenSerializer

    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Your tokens. A token can't make another, or it could outlive its own expiry."""
        return self.page_of(self.actor.person.tokens.all())


class OneToken(SiteView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Revoke one of your tokens."""
        revoke_token(actor=self.actor, token=get_object_or_404(self.actor.person.tokens, pk=id))
        return Response(status=204)
