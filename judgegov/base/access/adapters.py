"""Where allauth's sign-in differs from its defaults."""

import logging
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from judgegov.base.access.reauthentication import note_provider_proof, provider_proof_is_fresh

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False  # Accounts come from invitations.

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/account/"

    def get_reset_password_from_key_url(self, key: str) -> str:
        """On the site's own address: a stranger asks for this mail, and chooses the request's host."""
        return settings.SITE_URL + urlsplit(super().get_reset_password_from_key_url(key)).path

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:  # An error page would tell a stranger that the address has an account.
            logger.warning("Mail about an account was not sent (%s)", type(error).__name__)

    def post_login(self, request: HttpRequest, user: Any, **kwargs: Any) -> HttpResponse:
        if by_provider := (kwargs["signal_kwargs"] or {}).get("sociallogin"):
            note_provider_proof(request, by_provider.account.extra_data.get("id_token", {}))
        return super().post_login(request, user, **kwargs)

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, Any]]:
        """The password or a code. Someone who has neither signs in at their provider again."""
        provider = {"id": "provider", "description": "Sign in again", "url": reverse("confirm-at-provider")}
        return super().get_reauthentication_methods(user) or [provider]

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        """For everything that allauth guards: passwords, addresses, authenticators and linked accounts."""
        has_own_proof = super().get_reauthentication_methods(self.request.user)
        return bool(has_own_proof) or not provider_proof_is_fresh(self.request)


class ProviderAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True  # The operator's provider vouches for the person, who has no role until an admin gives one.
