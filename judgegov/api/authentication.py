from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from judgegov.access.models import User
from judgegov.access.roles import Actor
from judgegov.access.tokens import authenticate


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
