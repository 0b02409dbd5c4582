"""Erasures on request and legal holds are also noted in a file, so that a restore can repeat them."""

import logging
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet
from pydantic import BaseModel, TypeAdapter, ValidationError

from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from review.cases.models import Case

PATH = settings.HOME / "erasures.jsonl"
logger = logging.getLogger(__name__)


class JournalEntry(BaseModel, frozen=True):
    """After a restore a case's number can be given out again, so its time of arrival goes with it."""

    case: int
    received_at: datetime


class HoldEntry(BaseModel, frozen=True):
    """A hold, or its release. The matter's name stays out, since it may name a person."""

    workspace: str
    placed_at: datetime
    covers_all: bool = False
    cases: frozenset[JournalEntry] = frozenset()
    released: bool = False


_LINE = TypeAdapter[JournalEntry | HoldEntry](JournalEntry | HoldEntry)


def entries_for(cases: QuerySet[Case]) -> frozenset[JournalEntry]:
    return frozenset(JournalEntry(case=pk, received_at=at) for pk, at in cases.values_list("id", "received_at"))


def cases_among(entries: Iterable[JournalEntry | HoldEntry]) -> QuerySet[Case]:
    """The cases that they name and that still have their text."""
    named = {entry for entry in entries if isinstance(entry, JournalEntry)}
    cases = Case.objects.filter(any_of("id", (entry.case for entry in named)), erased_at=None)
    return Case.objects.filter(any_of("id", (entry.case for entry in entries_for(cases) & named)))


def append(entries: Iterable[JournalEntry | HoldEntry]) -> None:
    lines = "".join(f"{entry.model_dump_json()}\n" for entry in entries)
    try:
        PATH.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with PATH.open("ab", buffering=0) as file:
            file.write(lines.encode())
            os.fsync(file.fileno())
    except OSError as error:  # A full disk is no reason to keep somebody's data.
        logger.error("Cannot note an erasure or hold in %s, so a restore will not repeat it: %s", PATH, error.strerror)


def read(others: Iterable[Path] = ()) -> set[JournalEntry | HoldEntry]:
    """This host's entries, and those in the other files."""
    return {entry for path in [*([PATH] if PATH.exists() else []), *others] for entry in _entries(path)}


def _entries(path: Path) -> Iterator[JournalEntry | HoldEntry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _LINE.validate_json(line)
            except ValidationError:
                raise Refused(f"{path}, line {number}: not a note of an erasure or a hold.") from None
