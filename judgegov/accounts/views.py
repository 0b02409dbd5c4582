"""Account pages, invitation links, and audit events for what allauth does."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from allauth.account import signals as account_signals
from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.mfa import signals as mfa_signals
from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.contrib import messages
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from judgegov.base import journal
from judgegov.base.access.accounts import password_link
from judgegov.base.access.invitations import accept_invitation, find_invitation
from judgegov.base.access.models import Role, Token, User
from judgegov.base.access.reauthentication import provider_proof_is_fresh, where_to_prove
from judgegov.base.access.roles import Actor, Channel, require_site_admin
from judgegov.base.access.tokens import create_token, revoke_token
from judgegov.base.audit.actions import record
from judgegov.base.errors import NotFound
from judgegov.base.ui.edits import shows_secret
from judgegov.base.ui.pages import Request, errors_on, paginate
from judgegov.workspaces.actions import change_active


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
        initial=90,
    )


def account(request: Request) -> HttpResponse:
    return render(request, "accounts/account.html", {"has_totp": is_mfa_enabled(request.user)})


def confirm_at_provider(request: Request) -> HttpResponse:
    """The provider sends the person back here, so that an answer without proof gets an explanation."""
    then = get_next_redirect_url(request) or reverse("account")
    returned = "returned" in request.GET
    if returned and provider_proof_is_fresh(request):
        return redirect(then)
    back = f"{request.path}?{urlencode({'next': then, 'returned': 1})}"
    # `max_age` obliges the provider to ask again, and to say when it did.
    query = urlencode({"next": back, "auth_params": "prompt=login&max_age=0"})
    context = {"action": f"{reverse('openid_connect_login', args=['sso'])}?{query}", "returned": returned}
    return render(request, "accounts/confirm.html", context)


@shows_secret(then="tokens")
def tokens(request: Request) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        days = form.cleaned_data["days"]
        expires_at = timezone.now() + timedelta(days=days) if days else None
        secret = create_token(
            actor=request.actor, user=request.user, name=form.cleaned_data["name"], expires_at=expires_at
        )
        form = TokenForm()
    context = {"form": form, "secret": secret, "tokens": request.user.tokens.order_by("-id")}
    return render(request, "accounts/tokens.html", context)


def token_revoke(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk, user=request.user)
    revoke_token(actor=request.actor, token=token)
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("tokens")


def users(request: Request, link: str = "", link_for: User | None = None) -> HttpResponse:
    require_site_admin(request.actor)
    people = paginate(request, User.objects.order_by("username"), 100)
    return render(request, "accounts/users.html", {"people": people, "link": link, "link_for": link_for})


@shows_secret(then="users")
def user_change(request: Request, pk: int) -> HttpResponse:
    require_site_admin(request.actor)
    user = get_object_or_404(User, pk=pk)
    if "password" in request.POST:
        if proof := where_to_prove(request, then=reverse("users")):  # With the link one could sign as that person.
            return redirect(proof)
        return users(request, password_link(actor=request.actor, user=user), user)
    active = "reactivate" in request.POST
    change_active(actor=request.actor, user=user, active=active)
    ended = "is deactivated: sessions, tokens and leases have ended"
    messages.success(request, f"{user.username} {'can sign in again' if active else ended}.")
    return redirect("users")


# Invitation links, and audit events for what allauth does.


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
        return render(request, "accounts/invitation.html", {"refusal": refusal}, status=404)
    if request.method == "POST" and isinstance(request.user, User) and found.workspace:
        accept_invitation(secret=secret, user=request.user)
        return redirect(found.workspace)
    form = NewAccountForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            user = accept_invitation(secret=secret, **form.cleaned_data)
            return perform_login(request, user, email_verification="none")
    roles = [Role(role).label.lower() for role in found.roles]
    return render(request, "accounts/invitation.html", {"invitation": found, "roles": roles, "form": form})


_ACCOUNT_EVENTS = {
    account_signals.user_signed_up: "user.created",
    account_signals.user_logged_in: "user.signed_in",
    account_signals.password_set: "user.password_changed",
    account_signals.password_changed: "user.password_changed",
    account_signals.password_reset: "user.password_changed",
    account_signals.email_changed: "user.email_changed",
    mfa_signals.authenticator_added: "user.authenticator_added",
    mfa_signals.authenticator_removed: "user.authenticator_removed",
    mfa_signals.authenticator_reset: "user.authenticator_reset",
}


def _record_account_event(signal: Any, user: User, **kwargs: Any) -> None:
    if signal in (account_signals.password_changed, account_signals.password_reset):
        journal.append([journal.PasswordEntry(user=user.pk, joined_at=user.date_joined, replaced_at=timezone.now())])
    elif _ACCOUNT_EVENTS[signal].startswith("user.authenticator_"):
        entry = journal.AuthenticatorEntry(user=user.pk, joined_at=user.date_joined, changed_at=timezone.now())
        journal.append([entry])
    record(Actor(user, Channel.BROWSER), _ACCOUNT_EVENTS[signal], None, user)


for account_signal in _ACCOUNT_EVENTS:
    account_signal.connect(_record_account_event)
