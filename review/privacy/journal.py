"""Erasures on request are also noted in a file, so that they outlive the database and a restore can repeat them."""

import logging
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from django.conf import settings
from pydantic import BaseModel, ValidationError

from judgegov.errors import Refused

PATH = settings.HOME / "erasures.jsonl"
logger = logging.getLogger(__name__)


class Entry(BaseModel, frozen=True):
    """After a restore a case's number can be given out again, so its time of arrival goes with it."""

    case: int
    received_at: datetime


def append(entries: Iterable[Entry]) -> None:
    lines = "".join(f"{entry.model_dump_json()}\n" for entry in entries)
    try:
        PATH.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with PATH.open("ab", buffering=0) as file:
            file.write(lines.encode())
            os.fsync(file.fileno())
    except OSError as error:  # A full disk is no reason to keep somebody's data.
        logger.error("Cannot note an erasure in %s, so a restore will not repeat it: %s", PATH, error.strerror)


def read(others: Iterable[Path] = ()) -> set[Entry]:
    """This host's entries, and those in the other files."""
    return {entry for path in [*([PATH] if PATH.exists() else []), *others] for entry in _entries(path)}


def _entries(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield Entry.model_validate_json(line)
            except ValidationError:
                raise Refused(f"{path}, line {number}: not a note of an erasure.") from None
