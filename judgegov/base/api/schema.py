"""The OpenAPI document, from the handlers' signatures."""

import inspect
from typing import Any

import django_filters as filters
from django import forms
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from judgegov.base.access.roles import ROLES_FOR
from judgegov.base.api.errors import Error
from judgegov.base.api.signature import Signature, signature_of

ERRORS = {
    "400": "The request is invalid or was refused.",
    "401": "The token is missing, unknown, expired or revoked.",
    "403": "The token's user lacks the role.",
    "404": "It does not exist, or the token's user is not a member of the workspace.",
    "409": "The state has moved on.",
    "429": "The operator's rate limit was reached.",
}
FIELD_TYPES = {
    forms.BooleanField: {"type": "boolean"},
    forms.DecimalField: {"type": "number"},
    forms.IntegerField: {"type": "integer"},
    forms.DateField: {"type": "string", "format": "date"},
}


def _filter_parameter(name: str, each: filters.Filter) -> OpenApiParameter:
    schema = next(
        (kind for base, kind in FIELD_TYPES.items() if issubclass(each.field_class, base)), {"type": "string"}
    )
    if isinstance(each, filters.BaseCSVFilter):
        return OpenApiParameter(name, {"type": "array", "items": schema}, style="form", explode=False)
    return OpenApiParameter(name, dict(schema), enum=[str(key) for key, _ in each.extra.get("choices", ())] or None)


class Schema(AutoSchema):
    @property
    def signature(self) -> Signature:
        return signature_of(getattr(type(self.view), self.method.lower()))

    def get_tags(self) -> list[str]:
        """A module's `TAGS` groups its routes. Without it, the first part of the path does."""
        return getattr(inspect.getmodule(self.view), "TAGS", None) or super().get_tags()

    def get_operation_id(self) -> str:
        return getattr(self.view, "operation_id", None) or super().get_operation_id()

    def get_request_serializer(self) -> Any:
        return self.signature.body.model

    def get_response_serializers(self) -> Any:
        answer = self.signature.answer
        responses: dict[Any, Any] = {(200, media_type): OpenApiTypes.BINARY for media_type in answer.media_types}
        if answer.model:
            responses |= dict.fromkeys(answer.statuses, answer.model)
        return responses | ({204: None} if answer.may_be_empty else {})

    def get_override_parameters(self) -> list[Any]:
        query = self.signature.query.model_json_schema()
        parameters = []
        for name, field in query["properties"].items():
            given = field | field.pop("anyOf", [{}])[0]  # A query can't hold a null.
            schema = {key: value for key, value in given.items() if key not in ("title", "anyOf") and value is not None}
            about = schema.pop("description", "")
            parameters.append(
                OpenApiParameter(name, schema, required=name in query.get("required", ()), description=about)
            )
        filterset = self.signature.answer.is_page and getattr(self.view, "filterset_class", None)
        if filterset:
            parameters += [_filter_parameter(name, each) for name, each in filterset.base_filters.items()]
        return parameters

    def get_filter_backends(self) -> list[Any]:
        return []  # They would need a queryset before there is a workspace.

    def _map_serializer(self, serializer: Any, direction: Any, bypass_extensions: bool = False) -> Any:
        shape = super()._map_serializer(serializer, direction, bypass_extensions)
        return shape | {"additionalProperties": False} if direction == "request" and "properties" in shape else shape

    def _is_list_view(self, serializer: Any = None) -> bool:
        return self.signature.answer.is_page

    def get_extensions(self) -> Any:
        ability = getattr(self.view, "needs", {}).get(self.method)
        return {"x-roles": sorted(role.value for role in ROLES_FOR[ability])} if ability else {}

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        errors = {code: self._get_response_for_code(OpenApiResponse(Error, why), code) for code, why in ERRORS.items()}
        return errors | super()._get_response_bodies(direction)
