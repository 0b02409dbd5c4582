from array import array
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from judgegov.base.errors import Refused
from review.cases.records import Problem

MAX_PROBLEMS = 1000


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
