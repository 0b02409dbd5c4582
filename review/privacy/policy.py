from datetime import datetime
from typing import Annotated, Self

from django.conf import settings
from pydantic import Field, StringConstraints, model_validator

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.journal import Entry, PatternsEntry
from judgegov.base.policies.queries import current
from judgegov.base.policies.schema import Part, Policy
from review.cases.patterns import Pattern
from review.privacy.scanner import Scanner


class OwnPattern(Part):
    name: str = Field(min_length=1, max_length=60, description="What it finds, such as “customer number”.")
    pattern: Pattern = Field(description="A regular expression in RE2 syntax. Letter case is ignored.")


class ScanPolicy(Policy):
    """Identifiers of your own for the scan to find, and your word on the images that it can't read."""

    area = "scan"
    title = "Personal data scan"
    edited_by = "administer"

    patterns: tuple[OwnPattern, ...] = Field((), max_length=100, title="The workspace's own patterns")
    media_attestation: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")] = Field(
        "",
        max_length=500,
        title="Why this workspace's images and files hold no personal data",
        description="Such as “screenshots of test accounts”. It is recorded under your name, and while it stands"
        " nobody need clear them case by case.",
    )

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if len({each.name for each in self.patterns}) < len(self.patterns):
            raise ValueError("each pattern needs a name of its own")
        return self

    def journal_entry(self, workspace: Workspace, before: Self, at: datetime) -> Entry | None:
        patterns = tuple((each.name, each.pattern) for each in self.patterns)
        return PatternsEntry(workspace=workspace.slug, set_at=at, patterns=patterns)

    def scanner(self) -> Scanner:
        return Scanner({each.name: each.pattern for each in self.patterns}, settings.NAME_MODEL)


def refuse_personal_data(workspace: Workspace, text: str, field: str) -> None:
    if current(workspace, ScanPolicy).scanner().spans(text):
        raise Refused(f"The {field} seems to hold personal data, and no erasure would reach it there.", field=field)
