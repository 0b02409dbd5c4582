"""What an importer chooses, whether on the page, through the API or on the command line."""

import codecs
from array import array
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from judgegov.base.errors import Refused
from review.cases.records import OptionalName, Problem, Right
from review.imports.formats.reading import FORMAT_NAMES
from review.imports.formats.sources import MAX_COLUMNS, Options

MAX_PROBLEMS = 1000
Statement = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


@dataclass(frozen=True)
class ImportOptions:
    skip_labels: bool = False
    rights: Sequence[str] = ()
    basis: str = ""
    rights_expire_at: datetime | None = None
    public: str = ""  # Where the data is published.
    origin: str = "traffic"
    dry_run: bool = False


@dataclass
class ImportResult:
    records: int = 0
    new_cases: int = 0
    new_judgments: int = 0
    new_labels: int = 0
    erased: int = 0  # Records of cases that were erased, which stay erased.
    case_ids: MutableSequence[int] = field(default_factory=lambda: array("q"))  # Of new and known cases alike.


class BadRecords(Refused):
    """Nothing was stored. `problems` holds the first `MAX_PROBLEMS` of `count`."""

    code = "invalid"

    def __init__(self, problems: Sequence[Problem], count: int) -> None:
        more = f" (and {count - 1:,} more)" if count > 1 else ""
        details = [str(each) for each in problems] if count > 1 else []
        super().__init__(f"Nothing was imported. {problems[0]}{more}", details=details)
        self.problems, self.count = list(problems), count


def _text_encoding(name: str) -> str:
    try:
        b"  ".decode(name or "utf-8", errors="ignore")
    except (LookupError, ValueError):
        raise ValueError(f"{name} is not a text encoding") from None
    return "" if not name or codecs.lookup(name).name == "utf-8" else name


def _format(name: str) -> str:
    if name and name not in FORMAT_NAMES:
        raise ValueError(f"choose from {', '.join(FORMAT_NAMES)}")
    return name


class ImportChoices(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Annotated[str, AfterValidator(_format)] = Field(default="", json_schema_extra={"enum": ["", *FORMAT_NAMES]})
    encoding: Annotated[OptionalName, AfterValidator(_text_encoding)] = Field(default="", description="Empty: UTF-8.")
    dates: Literal["", "day-first", "month-first"] = ""
    judge: OptionalName = Field(default="", description="The judge of the verdicts in another tool's file.")
    mapping: dict[str, OptionalName] = Field(default={}, max_length=MAX_COLUMNS, description="Column to field.")
    skip_labels: bool = False
    rights: list[Right] = []
    basis: Statement = ""
    rights_until: date | None = Field(default=None, lt=date(9000, 1, 1), description="Their last day, in UTC.")
    public: Statement = Field(default="", description="Where the data is published. It grants every right.")
    gold: OptionalName = Field(default="", description="The gold set that the labelled cases go into.")
    purpose: Literal["", "representative", "stress"] = ""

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
    def for_reading(self) -> Options:
        return Options(self.format, self.judge, self.mapping, self.dates)

    def for_storing(self, *, dry_run: bool) -> ImportOptions:
        return ImportOptions(
            skip_labels=self.skip_labels,
            rights=self.rights,
            basis=self.basis,
            rights_expire_at=datetime.combine(self.rights_until, time(23, 59, 59), UTC) if self.rights_until else None,
            public=self.public,
            origin="gold" if self.gold else "traffic",
            dry_run=dry_run,
        )


class ImportedGold(BaseModel):
    id: int
    name: str
    version: int | None
    admitted: int
    refused: dict[str, int]
    advice: list[str]


class ImportOutcome(BaseModel):
    """What an import added or, in a dry run, would add."""

    records: int
    new_cases: int
    new_judgments: int
    new_labels: int
    erased: int
    gold: ImportedGold | None = None
