from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiResponse

from judgegov.base.access.roles import ROLES_FOR
from judgegov.base.api.errors import Error

ERRORS = {
    "400": "The request is invalid or was refused.",
    "401": "The token is missing, unknown, expired or revoked.",
    "403": "The token's user lacks the role.",
    "404": "It does not exist, or the token's user is not a member of the workspace.",
    "409": "The state has moved on.",
    "429": "The operator's rate limit was reached.",
}


class Schema(AutoSchema):
    def get_extensions(self) -> Any:
        ability = getattr(self.view, "needs", {}).get(self.method)
        return {"x-roles": sorted(role.value for role in ROLES_FOR[ability])} if ability else {}

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        errors = {code: self._get_response_for_code(OpenApiResponse(Error, why), code) for code, why in ERRORS.items()}
        return errors | super()._get_response_bodies(direction)
