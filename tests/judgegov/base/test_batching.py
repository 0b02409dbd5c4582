import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from judgegov.base import batching
from judgegov.base.batching import together


class Held:
    """Keeps a key's first batch at work, so that those who come meanwhile must gather."""

    def __init__(self, pool):
        self.pool, self.key, self.ends = pool, object(), threading.Event()
        began = threading.Event()
        self.first = pool.submit(together, self.key, "first", lambda items: (began.set(), self.ends.wait(), items)[2])
        assert began.wait(10)

    def gather(self, items, work):
        calls, lane = [self.pool.submit(together, self.key, item, work) for item in items], batching._lanes[self.key]
        with lane.joined:
            assert lane.joined.wait_for(lambda: lane.open and len(lane.open.items) == len(items), 10)
        self.ends.set()
        return calls


@pytest.fixture
def held(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE_SECONDS", 30)
    with ThreadPoolExecutor(6) as pool:
        held = Held(pool)
        yield held
        held.ends.set()


def test_those_who_come_during_a_batch_share_the_next(held):
    batches = []
    calls = held.gather([1, 2, 3, 4], lambda items: batches.append(sorted(items)) or sum(items))
    assert [call.result(10) for call in calls] == [10] * 4
    assert (held.first.result(10), batches) == (["first"], [[1, 2, 3, 4]])


def test_a_failure_reaches_one_caller_and_the_others_get_none(held):
    calls = held.gather([1, 2, 3], lambda items: 1 / 0)
    assert [type(call.exception(10)) for call in calls].count(ZeroDivisionError) == 1
    assert [call.result() for call in calls if not call.exception()] == [None, None]
    assert together(held.key, 5, sum) == 5


def test_another_key_neither_waits_nor_shares(held):
    assert together(object(), 7, list) == [7]
    assert not held.first.done()


def test_a_batch_that_is_stuck_holds_up_the_next_only_so_long(held, monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE_SECONDS", 0.01)
    assert together(held.key, 7, list) == [7]
    assert not held.first.done()
