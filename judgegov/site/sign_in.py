"""Invitation links, and audit events for what allauth does."""

from typing import Any

from allauth.account import signals as account_signals
from allauth.account.utils import perform_login
from allauth.mfa import signals as mfa_signals
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from judgegov.base.access.invitations import accept_invitation, find_invitation
from judgegov.base.access.models import Role, User
from judgegov.base.access.roles import Actor, Channel
from judgegov.base.audit.actions import record
from judgegov.base.errors import NotFound
from judgegov.base.ui.pages import errors_on


class NewAccountForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "username", "autofocus": True}))
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 8 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@never_cache
@require_http_methods(["GET", "POST"])
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        found = find_invitation(secret)
    except NotFound as refusal:
        return render(request, "site/invitation.html", {"refusal": refusal}, status=404)
    if request.method == "POST" and isinstance(request.user, User) and found.workspace:
        accept_invitation(secret=secret, user=request.user)
        return redirect(found.workspace)
    form = NewAccountForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            user = accept_invitation(secret=secret, **form.cleaned_data)
            return perform_login(request, user, email_verification="none")
    roles = [Role(role).label.lower() for role in found.roles]
    return render(request, "site/invitation.html", {"invitation": found, "roles": roles, "form": form})


_ACCOUNT_EVENTS = {
    account_signals.user_signed_up: "user.created",
    account_signals.user_logged_in: "user.signed_in",
    account_signals.password_set: "user.password_changed",
    account_signals.password_changed: "user.password_changed",
    account_signals.password_reset: "user.password_changed",
    account_signals.email_changed: "user.email_changed",
    mfa_signals.authenticator_added: "user.authenticator_added",
    mfa_signals.authenticator_removed: "user.authenticator_removed",
}


def _record_account_event(signal: Any, user: User, **kwargs: Any) -> None:
    record(Actor(user, Channel.BROWSER), _ACCOUNT_EVENTS[signal], None, user)


for account_signal in _ACCOUNT_EVENTS:
    account_signal.connect(_record_account_event)
