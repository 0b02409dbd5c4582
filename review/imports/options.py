"""What an importer chooses, whether on the page, through the API or on the command line."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic.json_schema import SkipJsonSchema

from judgegov.base.errors import Refused
from review.cases.parsing import Problem
from review.cases.records import OptionalName, Right
from review.imports.formats.reading import FORMAT_NAMES
from review.imports.formats.sources import Options

MAX_PROBLEMS = 1000
Statement = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00]*$")]


class BadRecords(Refused):
    """Nothing was stored. `problems` holds the first `MAX_PROBLEMS` of `count`."""

    code = "invalid"

    def __init__(self, problems: Sequence[Problem], count: int) -> None:
        more = f" (and {count - 1:,} more)" if count > 1 else ""
        details = [str(each) for each in problems] if count > 1 else []
        super().__init__(f"Nothing was imported. {problems[0]}{more}", details=details)
        self.problems, self.count = list(problems), count


def _format(name: str) -> str:
    if name and name not in FORMAT_NAMES:
        raise ValueError(f"choose from {', '.join(FORMAT_NAMES)}")
    return name


class ImportOptions(Options):
    format: Annotated[str, AfterValidator(_format)] = Field(default="", json_schema_extra={"enum": ["", *FORMAT_NAMES]})
    rights: list[Right] = Field(
        default=[],
        title="I attest that these cases may be used for",
        description="With none chosen, the workspace's default rights apply.",
    )
    basis: Statement = Field(default="", title="On this basis", description="A contract, a policy or a consent.")
    rights_until: date | None = Field(
        default=None, lt=date(9000, 1, 1), title="Until", description="Their last day, in UTC."
    )
    public: Statement = Field(
        default="",
        title="Or: it is already published at",
        description="Grants every right, with no review of personal data.",
    )
    gold: OptionalName = Field(
        default="",
        title="Gold set",
        description="Freezes the labelled cases in a new version of this set, and routes none.",
    )
    purpose: Literal["", "representative", "stress"] = ""
    skip_partial_labels: bool = Field(
        default=False, title="Leave out labels that have no verdict and skip a critical criterion"
    )

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.public and (self.rights or self.rights_until):
            raise ValueError("Give either rights or a public source, which grants them all.")
        if self.purpose and not self.gold:
            raise ValueError("A purpose belongs to a gold set; name the set.")
        if self.gold and self.skip_labels:
            raise ValueError("A gold set is made of labels, so they can't be skipped.")
        return self

    @property
    def rights_expire_at(self) -> datetime | None:
        return datetime.combine(self.rights_until, time(23, 59, 59), UTC) if self.rights_until else None


@dataclass(frozen=True)
class Live:
    """The records come from a running app: a score may come before its case, and a case waits for its verdict."""

    weight: float = 1.0


class ImportedGold(BaseModel):
    id: int
    name: str
    version: int | None
    admitted: int
    refused: dict[str, int]
    advice: list[str]


class ImportOutcome(BaseModel):
    """What an import added or, in a dry run, would add."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    records: int = 0
    new_cases: int = 0
    new_judgments: int = 0
    new_labels: int = 0
    erased: int = 0  # Records of cases that were erased, which stay erased.
    updated_cases: int = Field(default=0, description="Known cases whose metadata changed.")
    expired: int = Field(default=0, description="New cases that were already past their retention.")
    to_assign: list[str] = Field(default=[], description="Judges that wait for a criterion or a pass mark.")
    gold: ImportedGold | None = None
    notes: SkipJsonSchema[list[str]] = []  # What was assumed, changed or left out.
    case_ids: SkipJsonSchema[Any] = Field(default_factory=lambda: array("q"), exclude=True)  # New and known alike.
    early_ids: SkipJsonSchema[list[str]] = Field(default=[], exclude=True)  # Of cases that have yet to come.

    @property
    def counts(self) -> dict[str, Any]:
        """Without the notes, which may quote a file and so are kept apart, for erasure."""
        return self.model_dump(exclude={"notes"})
