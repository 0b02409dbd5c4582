from datetime import datetime
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import NotFound
from review.criteria import actions
from review.criteria.models import CriteriaVersion
from review.criteria.queries import (
    CriterionChange,
    compare,
    current_criteria,
    current_draft,
    find_version,
    table_shown_to,
)
from review.criteria.table import Criterion, Table, build_table


class CriteriaTableVersion(BaseModel):
    number: int = Field(description="Versions count from 1.")
    published_at: datetime | None = Field(description="Null for the draft.")
    digest: str
    criteria: tuple[Criterion, ...]


class CriteriaChanges(BaseModel):
    changes: list[CriterionChange]


class ChangesSince(BaseModel):
    since: int | None = Field(None, ge=1, le=10**8)


class Publication(BaseModel):
    model_config = ConfigDict(extra="forbid")

    digest: str | None = Field(None, description="Of the draft you read. If it has changed since, the answer is 409.")


class CriteriaView(WorkspaceView):
    def answer(self, version: CriteriaVersion) -> Response:
        fields: dict[str, Any] = {name: getattr(version, name) for name in ("number", "published_at", "digest")}
        table = table_shown_to(self.actor, self.workspace, version)
        return Response(CriteriaTableVersion(**fields, criteria=table.criteria).model_dump(mode="json"))


class Current(CriteriaView):
    @extend_schema(operation_id="criteria_current", summary="Read the current criteria", responses=CriteriaTableVersion)
    def get(self, request: Request) -> Response:
        return self.answer(current_criteria(self.workspace))


class Version(CriteriaView):
    @extend_schema(summary="Read a published version", responses=CriteriaTableVersion)
    def get(self, request: Request, number: int) -> Response:
        return self.answer(find_version(self.workspace, number))


class CriteriaChangesView(CriteriaView):
    @extend_schema(
        summary="Compare two versions",
        parameters=[OpenApiParameter("since", int, description="By default, the version before.")],
        responses=CriteriaChanges,
    )
    def get(self, request: Request, number: int) -> Response:
        since = ChangesSince.model_validate(request.query_params.dict()).since or max(number - 1, 1)
        tables = (
            table_shown_to(self.actor, self.workspace, find_version(self.workspace, each)) for each in (since, number)
        )
        return Response(CriteriaChanges(changes=compare(*tables)).model_dump(mode="json"))


class CriteriaDraftView(CriteriaView):
    @extend_schema(summary="Read the draft", responses=CriteriaTableVersion)
    def get(self, request: Request) -> Response:
        if draft := current_draft(self.workspace):
            return self.answer(draft)
        raise NotFound("There is no draft of the criteria.")

    @extend_schema(summary="Start or replace the draft", request=Table, responses=CriteriaTableVersion)
    def put(self, request: Request) -> Response:
        table = build_table(request.data)
        return self.answer(actions.replace_draft(actor=self.actor, workspace=self.workspace, table=table))

    @extend_schema(summary="Discard the draft", responses={204: None})
    def delete(self, request: Request) -> Response:
        actions.discard_draft(actor=self.actor, workspace=self.workspace)
        return Response(status=204)


class Publish(CriteriaView):
    @extend_schema(summary="Publish the draft", request=Publication, responses=CriteriaTableVersion)
    def post(self, request: Request) -> Response:
        digest = parse(request, Publication).digest
        return self.answer(actions.publish(actor=self.actor, workspace=self.workspace, digest=digest))
