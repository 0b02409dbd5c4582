"""Let requests that arrive together share one piece of work, as a database lets commits share one write."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# A batch that waits for a lock must not hold up the next for long.
PATIENCE_SECONDS, LONGEST_LINGER_SECONDS = 1.0, 0.05


@dataclass
class _Batch:
    items: list[Any] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)
    result: Any = None


@dataclass
class _Lane:
    turn: threading.Lock = field(default_factory=threading.Lock)
    joined: threading.Condition = field(default_factory=threading.Condition)
    open: _Batch | None = None
    callers: int = 1  # Seen during the last batch, and likely to come again.
    linger: float = 0.0


_lanes: dict[Hashable, _Lane] = {}


def together(key: Hashable, item: Item, work: Callable[[list[Item]], Result]) -> Result | None:
    """One of this process's callers with that key does `work` on all their items, and all get its result.

    Should it raise, the others get None. A caller that has been alone never waits.
    """
    lane = _lanes.setdefault(key, _Lane())
    with lane.joined:
        leads = lane.open is None
        batch = lane.open = lane.open or _Batch()
        batch.items.append(item)
        lane.joined.notify_all()
    if not leads:
        batch.done.wait()
        return batch.result
    has_turn = lane.turn.acquire(timeout=PATIENCE_SECONDS)
    with lane.joined:
        lane.joined.wait_for(lambda: len(batch.items) >= lane.callers, lane.linger)
        lane.open = None
    start = time.monotonic()
    try:
        batch.result = work(batch.items)
        return batch.result
    finally:
        with lane.joined:
            lane.callers = len(batch.items) + (len(lane.open.items) if lane.open else 0)
            lane.linger = min((time.monotonic() - start) / 2, LONGEST_LINGER_SECONDS)
        if has_turn:
            lane.turn.release()
        batch.done.set()
