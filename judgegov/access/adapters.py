"""Where allauth's sign-in differs from its defaults."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.http import HttpRequest


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False  # Accounts come from invitations.

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/account/"


class ProviderAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True  # The operator's provider vouches for the person, who has no role until an admin gives one.
