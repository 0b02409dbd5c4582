from typing import Any

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.throttling import UserRateThrottle

from judgegov.base.access.models import User
from judgegov.base.access.roles import Actor
from judgegov.base.access.tokens import authenticate


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Actor]:
        actor = authenticate(key)
        if actor is None:
            raise AuthenticationFailed("This token is unknown, expired or revoked.")
        return actor.person, actor


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class OperatorLimit(UserRateThrottle):
    """Off unless the operator sets a rate."""

    def get_rate(self) -> str | None:
        return settings.API_RATE_LIMIT or None
