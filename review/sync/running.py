"""One run of a sync: the passes over the tool that are due, and the push.

Neither tool can list what changed, so the past is read again: the last minutes at every run, and older traces seldom.
"""

import time
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Max
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.base.access.roles import Ability
from judgegov.base.audit.models import Link
from judgegov.base.errors import Refused
from judgegov.base.inbox.actions import notify
from review.sync.connection import Unavailable
from review.sync.models import Sync
from review.sync.pulling import Puller
from review.sync.pushing import push
from review.sync.reading import LeftOut
from review.sync.sources import Source

EVERY, TOLD_AFTER, LONGEST_REST = timedelta(minutes=2), timedelta(minutes=15), timedelta(minutes=30)
BEGINNING = datetime(2020, 1, 1, tzinfo=UTC)


class Pass(NamedTuple):
    name: str
    every: timedelta
    looks_back: timedelta
    retried: Collection[str] = ()


NEW = Pass("new", timedelta(0), timedelta(minutes=20))
ALL = Pass("all", timedelta(days=7), timedelta(days=36_500), LeftOut.values)
DAY = Pass("day", timedelta(hours=1), timedelta(days=1), [LeftOut.UNREADABLE])  # Its spans may have come since.
LATE = (DAY, Pass("month", timedelta(days=1), timedelta(days=30)), ALL)


class SyncCounts(BaseModel):
    cases: int = 0
    judgments: int = 0
    labels: int = 0
    pushed: int = Field(0, description="Scores that were written, changed or deleted in the tool.")


def run(sync: Sync, *, seconds: float | None = None) -> SyncCounts:
    """Callers hold the sync's lock. Without a limit of time it reads all of the tool, even while it is paused."""
    turn = _Turn(sync, seconds)
    try:
        with sync.source(is_patient=True) as source:
            is_done = turn.take(source)
    except Refused as refusal:
        _note_failure(sync, refusal)
        raise
    except Exception:
        _note_failure(sync, Unavailable("It met an error of its own, which is in the server's log."))
        raise
    turn.save(error="", failing_since=None, next_at=timezone.now() + (EVERY if is_done else timedelta(0)))
    return SyncCounts(**turn.counts)


class _Turn:
    def __init__(self, sync: Sync, seconds: float | None) -> None:
        self.sync, self.counts = sync, Counter[str]()
        self.ends_at = None if seconds is None else time.monotonic() + seconds
        self.unchanged = Sync.objects.filter(pk=sync.pk, revision=sync.revision)
        self.start = datetime.combine(sync.since, datetime.min.time(), UTC) if sync.since else BEGINNING

    def take(self, source: Source) -> bool:
        """Returns whether nothing is left to do."""
        puller = Puller(self.sync, source, self.counts)
        if self.ends_at is None:
            self.sync.passes.pop(ALL.name, None)
            return self._read(ALL, puller) and self._push(source, always=True)
        if not (self._read(NEW, puller) and self._push(source, always=False)):
            return False
        due = [each for each in LATE if self._is_due(each)]
        # Rights end by the clock, and that leaves no event.
        return all(self._read(each, puller) for each in due) and (not due or self._push(source, always=True))

    def goes_on(self) -> bool:
        return (self.ends_at is None or time.monotonic() < self.ends_at) and self.unchanged.exists()

    def save(self, **fields: Any) -> None:
        self.unchanged.update(**fields)

    def _done_to(self, which: Pass) -> datetime | None:
        done_to = self.sync.passes.get(which.name, {}).get("done_to")
        return datetime.fromisoformat(done_to) if done_to else None

    def _is_due(self, which: Pass) -> bool:
        done_to = self._done_to(which)
        return done_to is None or timezone.now() - done_to >= which.every

    def _read(self, which: Pass, puller: Puller) -> bool:
        """Go on where the pass stopped. Its place is saved after each page is stored, never before."""
        passes = self.sync.passes
        if "cursor" not in (place := passes.setdefault(which.name, {})):
            done_to = self._done_to(which) or (self.start if which is NEW else timezone.now())
            since = max(self.start, done_to - which.looks_back)
            place |= {"since": since.isoformat(), "until": timezone.now().isoformat(), "cursor": ""}
        since, until = (datetime.fromisoformat(place[end]) for end in ("since", "until"))
        while self.goes_on():
            listing = puller.source.listing(since, until, place["cursor"])
            puller.take(listing.sightings, retried=which.retried)
            place["cursor"] = listing.cursor
            if not listing.cursor:
                is_whole = since <= self.start and (which is ALL or not self.sync.read_to)
                for each in (NEW, *LATE) if is_whole else [which]:
                    if each is which or (self._done_to(each) or BEGINNING) < until:
                        passes[each.name] = {"done_to": place["until"]}
            self.save(passes=passes)
            if not listing.cursor:
                return True
        return False

    def _push(self, source: Source, *, always: bool) -> bool:
        if not self.sync.pushes:
            return True
        end = Link.objects.aggregate(end=Max("seq"))["end"] or 0
        if not always and self.unchanged.filter(pushed_to=end).exists():
            return True
        if is_done := push(self.sync, source, self.counts, self.goes_on):
            self.save(pushed_to=end)
        return is_done


def _note_failure(sync: Sync, refusal: Refused) -> None:
    """An outage may pass, so admins hear of it only once it has lasted."""
    now = timezone.now()
    since, is_outage = sync.failing_since or now, isinstance(refusal, Unavailable)
    asked = timedelta(seconds=refusal.retry_after if isinstance(refusal, Unavailable) else 0)
    rest = max(asked, EVERY, min((now - since) / 2, LONGEST_REST))
    Sync.objects.filter(pk=sync.pk).update(error=refusal.message, failing_since=since, next_at=now + rest)
    if not is_outage or now - since >= TOLD_AFTER:
        text = f"The sync “{sync}” with {sync.title} has stopped, and keeps trying. {refusal.message}"
        key, path = f"{sync.pk} {since.timestamp()}", f"syncs/{sync.name}/"
        notify(sync.workspace, to=Ability.ADMINISTER, kind="sync_stopped", key=key, text=text, path=path)
