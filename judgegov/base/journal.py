"""What a restore must not undo is also noted in a file: erasures on request, legal holds and stopped judges."""

import logging
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from django.conf import settings
from pydantic import BaseModel, TypeAdapter, ValidationError

from judgegov.base.errors import Refused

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


class StopEntry(BaseModel, frozen=True):
    """A suspension, a revoked grant or a closed slice. Which slice stays out, since a domain may name a person."""

    workspace: str
    stopped_at: datetime


class FallbackEntry(BaseModel, frozen=True):
    """A fallback judge's approval was withdrawn."""

    workspace: str
    withdrawn_at: datetime


Entry = JournalEntry | HoldEntry | StopEntry | FallbackEntry
_LINE = TypeAdapter[Entry](Entry)


def append(entries: Iterable[Entry]) -> None:
    lines = "".join(f"{entry.model_dump_json()}\n" for entry in entries)
    try:
        PATH.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with PATH.open("ab", buffering=0) as file:
            file.write(lines.encode())
            os.fsync(file.fileno())
    except OSError as error:  # A full disk is no reason to keep somebody's data.
        logger.error(
            "Cannot note an erasure, hold or stop in %s, so a restore will not repeat it: %s", PATH, error.strerror
        )


def read(others: Iterable[Path] = ()) -> set[Entry]:
    """This host's entries, and those in the other files."""
    return {entry for path in [*([PATH] if PATH.exists() else []), *others] for entry in _entries(path)}


def _entries(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _LINE.validate_json(line)
            except ValidationError:
                raise Refused(f"{path}, line {number}: not a note of an erasure, a hold or a stop.") from None
