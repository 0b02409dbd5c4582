from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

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

Earlier = Annotated[int | None, Field(ge=1, le=10**8, description="By default, the version before.")]


class CriteriaTableVersion(BaseModel):
    number: int = Field(description="Versions count from 1.")
    published_at: datetime | None = Field(description="Null for the draft.")
    digest: str
    criteria: tuple[Criterion, ...]


class CriteriaChanges(BaseModel):
    changes: list[CriterionChange]


class Publication(BaseModel):
    digest: str | None = Field(None, description="Of the draft you read. If it has changed since, the answer is 409.")


class CriteriaView(WorkspaceView):
    def answer(self, version: CriteriaVersion) -> CriteriaTableVersion:
        fields: dict[str, Any] = {name: getattr(version, name) for name in ("number", "published_at", "digest")}
        table = table_shown_to(self.actor, self.workspace, version)
        return CriteriaTableVersion(**fields, criteria=table.criteria)


class Current(CriteriaView):
    operation_id = "criteria_current"

    def get(self) -> CriteriaTableVersion:
        """Read the current criteria."""
        return self.answer(current_criteria(self.workspace))


class Version(CriteriaView):
    def get(self, number: int) -> CriteriaTableVersion:
        """Read a published version."""
        return self.answer(find_version(self.workspace, number))


class CriteriaChangesView(CriteriaView):
    def get(self, number: int, *, since: Earlier = None) -> CriteriaChanges:
        """Compare two versions."""
        since = since or max(number - 1, 1)
        tables = (
            table_shown_to(self.actor, self.workspace, find_version(self.workspace, each)) for each in (since, number)
        )
        return CriteriaChanges(changes=compare(*tables))


class CriteriaDraftView(CriteriaView):
    def get(self) -> CriteriaTableVersion:
        """Read the draft."""
        if draft := current_draft(self.workspace):
            return self.answer(draft)
        raise NotFound("There is no draft of the criteria.")

    def put(self, body: Annotated[Any, Table]) -> CriteriaTableVersion:
        """Start or replace the draft."""
        table = build_table(body)
        return self.answer(actions.replace_draft(actor=self.actor, workspace=self.workspace, table=table))

    def delete(self) -> None:
        """Discard the draft."""
        actions.discard_draft(actor=self.actor, workspace=self.workspace)


class Publish(CriteriaView):
    def post(self, body: Publication) -> CriteriaTableVersion:
        """Publish the draft."""
        return self.answer(actions.publish(actor=self.actor, workspace=self.workspace, digest=body.digest))
