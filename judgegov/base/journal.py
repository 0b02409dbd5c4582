"""What a restore must not undo is also noted in a file, without case text or names.

That is whatever takes text, a right, access, authority or a decision away, and whatever keeps text from erasure.
"""

import errno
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


class ReversalEntry(BaseModel, frozen=True):
    """Decisions that were recalled or overturned, as ranges of their numbers."""

    reversed_at: datetime
    decisions: tuple[tuple[int, int], ...]


class TextMark(BaseModel, frozen=True):
    """A piece of a case's text, which only someone who holds the whole case can find from this."""

    length: int
    digest: str
    placeholder: str = ""  # Empty for a false alarm.


class ClearanceEntry(BaseModel, frozen=True):
    """All that an admin had decided about a case's personal data."""

    cleared: JournalEntry
    cleared_at: datetime
    marks: frozenset[TextMark]
    media: frozenset[str]


class RightsEntry(BaseModel, frozen=True):
    """A withdrawal. `lost` has each right, and "published", with the ranges of the numbers of the cases."""

    workspace: str
    taken_at: datetime
    lost: tuple[tuple[str, tuple[tuple[int, int], ...]], ...]
    attestation: int | None = None  # One that was withdrawn whole.


class PeriodEntry(BaseModel, frozen=True):
    """A workspace's new retention period."""

    workspace: str
    set_at: datetime
    retention_days: int | None


class GoldPeriodEntry(BaseModel, frozen=True):
    """A gold set's new retention period."""

    gold_set: int
    created_at: datetime
    set_at: datetime
    retention_days: int | None


class DefaultRightsEntry(BaseModel, frozen=True):
    """The rights that a workspace's new cases still get by default, after one was taken away."""

    workspace: str
    set_at: datetime
    default_rights: frozenset[str]


class PatternsEntry(BaseModel, frozen=True):
    """A workspace's own patterns for the scan, each with its name."""

    workspace: str
    set_at: datetime
    patterns: tuple[tuple[str, str], ...]


class OwnRulesEntry(BaseModel, frozen=True):
    """A workspace's own rules for routing, each as JSON."""

    workspace: str
    set_at: datetime
    own_rules: tuple[str, ...]


class DateEntry(BaseModel, frozen=True):
    """A case's own retention date."""

    kept: JournalEntry
    set_at: datetime
    until: datetime


class AccessEntry(BaseModel, frozen=True):
    """A person lost these roles in a workspace or, without one, was deactivated."""

    user: int
    joined_at: datetime
    ended_at: datetime
    workspace: str = ""
    roles: frozenset[str] = frozenset()


class TokenEntry(BaseModel, frozen=True):
    """A token was ended in a workspace or, without one, revoked."""

    token: int
    issued_at: datetime
    workspace: str = ""


class DiscardEntry(BaseModel, frozen=True):
    """Every open trace and early score was erased."""

    workspace: str
    discarded_at: datetime


class TracesEntry(BaseModel, frozen=True):
    """Erased cases that a backup may hold as open traces. A trace's id is random, so its digest names nobody."""

    workspace: str
    trace_digests: frozenset[str]


class PasswordEntry(BaseModel, frozen=True):
    """A person replaced their password."""

    user: int
    joined_at: datetime
    replaced_at: datetime


class AuthenticatorEntry(BaseModel, frozen=True):
    """A person added or removed a second factor, or replaced their recovery codes."""

    user: int
    joined_at: datetime
    changed_at: datetime


class WebhookEntry(BaseModel, frozen=True):
    """A webhook was deleted, paused, or given another address or secret."""

    webhook: int
    added_at: datetime
    changed_at: datetime


class SyncEntry(BaseModel, frozen=True):
    """A sync with another tool was changed or deleted."""

    sync: int
    added_at: datetime
    changed_at: datetime


_OfAccess = AccessEntry | TokenEntry | PasswordEntry | AuthenticatorEntry | WebhookEntry | SyncEntry
_OfCases = JournalEntry | HoldEntry | ClearanceEntry | RightsEntry | DateEntry | ReversalEntry
_OfPolicies = PeriodEntry | GoldPeriodEntry | DefaultRightsEntry | PatternsEntry | OwnRulesEntry
Entry = _OfCases | _OfPolicies | StopEntry | FallbackEntry | _OfAccess | DiscardEntry | TracesEntry
_LINE = TypeAdapter[Entry](Entry)


def append(entries: Iterable[Entry]) -> None:
    lines = "".join(f"{entry.model_dump_json()}\n" for entry in entries).encode()
    try:
        PATH.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with PATH.open("ab", buffering=0) as file:
            if (written := file.write(lines)) < len(lines):
                file.truncate(file.tell() - written)  # Half a line would make a restore refuse the whole file.
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(file.fileno())
    except OSError as error:  # A full disk is no reason to keep somebody's data.
        logger.error("Cannot note a change in %s, so a restore will not repeat it: %s", PATH, error.strerror)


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
                raise Refused(f"{path}, line {number}: not a note of the erasure journal.") from None
