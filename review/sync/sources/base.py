"""All that a sync needs of a tool."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from review.cases.records import content_id
from review.imports.formats.sources import Format
from review.sync.connection import Connection

Json = dict[str, Any]


class Score(NamedTuple):
    """One of ours. Its id is the same whenever it is written."""

    id: str
    name: str
    value: str | float
    comment: str = ""
    by_people: bool = False


class Sighting(NamedTuple):
    """A trace, or one of its scores, in a listing. A trace is fetched when it shows a mark that is new."""

    trace_id: str
    mark: str = ""  # Empty for the trace itself.
    score: Score | None = None


class Listing(NamedTuple):
    sightings: list[Sighting]
    cursor: str  # Empty after the last page.


class Trace(NamedTuple):
    id: str
    at: datetime
    item: Json  # With its scores, as a file of the tool holds it.
    scores: list[Sighting]


def sighting_of(trace_id: str, score: Score, changed_at: Any) -> Sighting:
    """The mark outlives erasure, so no comment goes into it."""
    value = score.value[:40] if isinstance(score.value, str) else score.value
    return Sighting(trace_id, content_id(score.id, value, changed_at)[:12], score)


class Source(ABC):
    """Its methods raise `Refused`, with a message for an admin."""

    title: ClassVar[str]
    format: ClassVar[Format]  # The reader of its files.

    def __init__(self, connection: Connection, project_id: str, filter: str) -> None:
        self.connection, self.project_id, self.filter = connection, project_id, filter

    @abstractmethod
    def find_project(self, name: str) -> str:
        """Test the address and the key. Returns the project's id."""

    @abstractmethod
    def newest(self, count: int) -> list[str]:
        """The ids of the latest traces that meet the filter."""

    @abstractmethod
    def listing(self, since: datetime, until: datetime, cursor: str) -> Listing:
        """One page of the finished traces that meet the filter, and of scores, from that time."""

    @abstractmethod
    def fetch(self, trace_ids: Sequence[str]) -> list[Trace]:
        """Those that are there and finished."""

    @abstractmethod
    def write(self, trace_id: str, at: datetime, scores: Sequence[Score], removed: Sequence[str]) -> None:
        """Make or replace scores, and delete others by id. It must be safe to repeat."""

    @staticmethod
    @abstractmethod
    def page_of(project_id: str, trace_id: str) -> str:
        """The path at which people see a trace."""
