"""An admin's hold on the tokens that open their workspace."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from judgegov.base.access.accounts import replace_pipeline_token, revoke_member_token
from judgegov.base.access.models import Token, User, Workspace
from judgegov.base.access.queries import members_of
from judgegov.base.access.tokens import working_tokens
from judgegov.base.api.views import WorkspaceView
from judgegov.base.ui.pages import Request
from judgegov.site.members import show_member


def replace(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    user, keep_old = get_object_or_404(members_of(workspace), pk=pk), "keep_old" in request.POST
    secret = replace_pipeline_token(actor=request.actor, workspace=workspace, user=user, keep_old=keep_old)
    return show_member(request, workspace, user, secret=secret)


def revoke(request: Request, workspace: Workspace, pk: int, token_id: int) -> HttpResponse:
    user = get_object_or_404(members_of(workspace), pk=pk)
    revoke_member_token(actor=request.actor, workspace=workspace, user=user, token_id=token_id)
    messages.success(request, "The token no longer works here.")
    return redirect("member", workspace.slug, pk)


class MemberTokenSerializer(serializers.ModelSerializer[Token]):
    created_by = serializers.CharField(source="created_by.username", allow_null=True, read_only=True)

    class Meta:
        model = Token
        fields = ["id", "name", "prefix", "created_by", "created_at", "expires_at", "last_used_at"]


class ReplacementSerializer(serializers.Serializer[Any]):
    keep_old = serializers.BooleanField(default=False, write_only=True, help_text="Leave the earlier tokens working.")
    token = serializers.CharField(read_only=True)


def _member(workspace: Workspace, username: str) -> User:
    return get_object_or_404(members_of(workspace), username__iexact=username)


class MemberTokens(WorkspaceView):
    serializer_class = MemberTokenSerializer

    @extend_schema(responses=MemberTokenSerializer(many=True))
    def get(self, request: ApiRequest, username: str) -> Response:
        """The member's tokens that work in this workspace."""
        return self.page_of(working_tokens(self.workspace, _member(self.workspace, username)))

    @extend_schema(request=ReplacementSerializer, responses={201: ReplacementSerializer})
    def post(self, request: ApiRequest, username: str) -> Response:
        """Replace the tokens of a pipeline's account with a new one, which is shown this once."""
        user, given = _member(self.workspace, username), self.validated(ReplacementSerializer)
        secret = replace_pipeline_token(actor=self.actor, workspace=self.workspace, user=user, **given)
        return Response({"token": secret}, status=201)


class MemberToken(WorkspaceView):
    @extend_schema(responses={204: None})
    def delete(self, request: ApiRequest, username: str, id: int) -> Response:
        """End a member's token in this workspace."""
        user = _member(self.workspace, username)
        revoke_member_token(actor=self.actor, workspace=self.workspace, user=user, token_id=id)
        return Response(status=204)
