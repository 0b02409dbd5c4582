from datetime import datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from judgegov.base.access.models import Workspace
from judgegov.base.journal import Entry


class Part(BaseModel):
    """A row inside a policy, such as one deadline rule."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Policy(Part):
    """One area of a workspace's settings. Field titles and descriptions become its form and its API schema."""

    area: ClassVar[str]
    title: ClassVar[str] = ""
    edited_by: ClassVar[str] = "manage"
    # The URL name of a page that replaces the general form, where saving needs more than a new version.
    own_page: ClassVar[str] = ""

    @classmethod
    def heading(cls) -> str:
        return cls.title or cls.area.replace("_", " ").capitalize()

    def check(self, workspace: Workspace, before: Self) -> None:
        """Refuse a change that does not fit this workspace, by raising `Refused`."""

    def journal_entry(self, workspace: Workspace, before: Self, at: datetime) -> Entry | None:
        """The part of a change that a restore must repeat."""
        return None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "area" in vars(cls):
            AREAS[cls.area] = cls


AREAS: dict[str, type[Policy]] = {}
