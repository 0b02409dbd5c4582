"""What a reader is given, and how it describes itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from review.cases.records import Problem, Row
from review.formats.sources import Source

Rows = Iterator[Row | Problem]


@dataclass(frozen=True)
class Options:
    """The importer's answers to what a file leaves open."""

    format: str = ""
    judge: str = ""
    mapping: Mapping[str, str] = field(default_factory=dict)  # column -> target; "*" stands for the unknown ones
    dates: str = ""


@dataclass
class File:
    """A source whose container (JSON, CSV, a workbook, an archive) is known."""

    source: Source
    container: str
    read_items: Callable[["File"], Rows]
    header: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    companions: list["File"] = field(default_factory=list)

    def items(self) -> Rows:
        self.notes.clear()
        return self.read_items(self)

    @property
    def is_table(self) -> bool:
        return self.container in ("csv", "xlsx")


@dataclass(frozen=True)
class Format:
    """`read` yields records or, if the format has `suggest`, flat rows whose columns are then mapped to fields."""

    key: str
    title: str
    recognises: Callable[[dict[str, Any], File], bool]  # given one of the file's first items
    read: Callable[[File, Options], Rows]
    suggest: Callable[[Mapping[str, Sequence[Any]]], dict[str, str]] | None = None  # given each column's first values
    needs_verdicts: bool = False  # without a column of verdicts or scores, a person must confirm the mapping
    completes: tuple[str, ...] = ()  # it holds no cases, but adds to files of these formats
