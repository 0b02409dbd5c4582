"""An admin's hold on the tokens that open their workspace."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from pydantic import BaseModel, Field

from judgegov.base.access.accounts import add_pipeline, replace_pipeline_token, revoke_member_token
from judgegov.base.access.actions import find_user
from judgegov.base.access.invitations import invite, open_invitations, withdraw_invitation
from judgegov.base.access.models import Role, User, Workspace
from judgegov.base.access.queries import known_to_former_admins, members_of
from judgegov.base.access.roles import Actor
from judgegov.base.access.tokens import working_tokens
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown, Username
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from judgegov.base.ui.edits import Edit, edits_in_turn, shows_secret
from judgegov.base.ui.pages import Request, errors_on
from judgegov.workspaces.actions import change_roles

DUTIES = {
    Role.REVIEWER: "rates cases blind",
    Role.ADJUDICATOR: "settles disagreements",
    Role.EVALUATION_OWNER: "promotes, suspends and restarts judges",
    Role.RISK_OWNER: "countersigns restarts and high-impact scope",
    Role.ADMIN: "runs members, rights, endpoints and gold sets",
    Role.AUDITOR: "reads everything, changes nothing",
    Role.PIPELINE: "sends cases, reads decisions",
}


class RolesForm(forms.Form):
    roles = forms.MultipleChoiceField(
        choices=[(role, f"{role.label}: {duty}") for role, duty in DUTIES.items()], widget=forms.CheckboxSelectMultiple
    )


class AddForm(RolesForm):
    field_order = ["who"]
    who = forms.CharField(
        label="Username or email",
        required=False,
        max_length=254,
        help_text="A username adds an existing account. Any other email address, or nothing, makes an invitation link.",
    )


class PipelineForm(forms.Form):
    username = forms.CharField(label="Name", max_length=150, help_text="Such as support-bot-pipeline.")


@shows_secret(then="members")
def members(request: Request, workspace: Workspace) -> HttpResponse:
    for_program = "username" in request.POST
    add_form = AddForm(None if for_program else request.POST or None, initial={"roles": [Role.REVIEWER]})
    pipeline_form = PipelineForm(request.POST if for_program else None)
    context: dict[str, Any] = {}
    if pipeline_form.is_valid():
        with errors_on(pipeline_form):
            context["token"] = add_pipeline(actor=request.actor, workspace=workspace, **pipeline_form.cleaned_data)
            pipeline_form = PipelineForm()
    if add_form.is_valid():
        who, roles = add_form.cleaned_data["who"], add_form.cleaned_data["roles"]
        with errors_on(add_form):
            if who and ("@" not in who or User.objects.filter(username__iexact=who).exists()):
                user = find_user(who)
                roles = {*roles, *Actor(user, request.actor.channel).roles(workspace)}
                change_roles(actor=request.actor, workspace=workspace, user=user, roles=roles)
                messages.success(request, f"{user.username} is a member.")
                return redirect("members", workspace.slug)
            context["link"] = invite(actor=request.actor, workspace=workspace, roles=roles, email=who)
            add_form = AddForm(initial={"roles": roles})
    context |= {
        "members": [(user, [Role(role).label for role in user.roles]) for user in members_of(workspace)],
        "invitations": open_invitations().filter(workspace=workspace),
        "exposed": {token.user for token in known_to_former_admins(workspace)},
        "add_form": add_form,
        "pipeline_form": pipeline_form,
    }
    return render(request, "workspaces/members.html", context)


@edits_in_turn
def member(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    user = get_object_or_404(members_of(workspace), pk=pk)
    form, removing = RolesForm(request.POST or None, initial={"roles": user.roles}), "remove" in request.POST
    edit = Edit(request, {"roles": sorted(user.roles)})
    if form.is_valid() or removing:
        with errors_on(form):
            edit.check()
            roles = [] if removing else form.cleaned_data["roles"]
            change_roles(actor=request.actor, workspace=workspace, user=user, roles=roles)
            messages.success(request, f"{user.username} {'is no longer a member' if removing else 'has new roles'}.")
            return redirect("home") if user == request.user else redirect("members", workspace.slug)
    return show_member(request, workspace, user, form=form, edit=edit)


def show_member(request: Request, workspace: Workspace, user: Any, **shown: Any) -> HttpResponse:
    context = {
        "member": user,
        "form": RolesForm(initial={"roles": user.roles}),
        "edit": Edit(request, {"roles": sorted(user.roles)}),
        "tokens": working_tokens(workspace, user),
        "known_outside": known_to_former_admins(workspace),
    }
    return render(request, "workspaces/member.html", context | shown)


def invitation_withdraw(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    withdraw_invitation(actor=request.actor, workspace=workspace, invitation_id=pk)
    return redirect("members", workspace.slug)


@shows_secret(then="members")
def replace(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    user, keep_old = get_object_or_404(members_of(workspace), pk=pk), "keep_old" in request.POST
    secret = replace_pipeline_token(actor=request.actor, workspace=workspace, user=user, keep_old=keep_old)
    return show_member(request, workspace, user, secret=secret)


def revoke(request: Request, workspace: Workspace, pk: int, token_id: int) -> HttpResponse:
    user = get_object_or_404(members_of(workspace), pk=pk)
    revoke_member_token(actor=request.actor, workspace=workspace, user=user, token_id=token_id)
    messages.success(request, "The token no longer works here.")
    return redirect("member", workspace.slug, pk)


class TokenOfMember(Shown):
    id: int
    name: str
    prefix: str
    created_by: Username | None
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class TokenReplacement(BaseModel):
    keep_old: bool = Field(False, description="Leave the earlier tokens working.")


class NewToken(BaseModel):
    token: str


def _member(workspace: Workspace, username: str) -> User:
    return get_object_or_404(members_of(workspace), username__iexact=username)


class MemberTokens(WorkspaceView):
    def get(self, username: str) -> Page[TokenOfMember]:
        """The member's tokens that work in this workspace."""
        return self.page(working_tokens(self.workspace, _member(self.workspace, username)))

    def post(self, username: str, body: TokenReplacement) -> Created[NewToken]:
        """Replace the tokens of a pipeline's account with a new one, which is shown this once."""
        user = _member(self.workspace, username)
        secret = replace_pipeline_token(actor=self.actor, workspace=self.workspace, user=user, keep_old=body.keep_old)
        return NewToken(token=secret)


class MemberToken(WorkspaceView):
    def delete(self, username: str, id: int) -> None:
        """End a member's token in this workspace."""
        user = _member(self.workspace, username)
        revoke_member_token(actor=self.actor, workspace=self.workspace, user=user, token_id=id)
