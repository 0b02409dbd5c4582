from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from judgegov.base.access.models import Workspace
from judgegov.base.journal import DefaultRightsEntry, Entry
from judgegov.base.policies.schema import Policy


class DataPolicy(Policy):
    """What cases may be used for when their records don't say, and how long their text is kept."""

    area = "data"
    title = "Rights and retention"
    edited_by = "administer"
    own_page = "retention"

    default_rights: tuple[Literal["gold", "external", "export", "training"], ...] = ()
    default_basis: str = Field(
        "", max_length=1000, title="Basis for those uses", description="Why those uses are permitted."
    )
    retention_days: int | None = Field(None, ge=1, le=36500, description="Empty keeps text until it is erased.")

    @model_validator(mode="after")
    def _rights_have_a_basis(self) -> Self:
        if self.default_rights and not self.default_basis.strip():
            raise ValueError("default rights need a basis")
        return self

    def journal_entry(self, workspace: Workspace, before: Self, at: datetime) -> Entry | None:
        if set(before.default_rights) <= set(self.default_rights):
            return None
        return DefaultRightsEntry(workspace=workspace.slug, set_at=at, default_rights=frozenset(self.default_rights))
