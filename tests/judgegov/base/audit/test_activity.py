from datetime import timedelta
from types import SimpleNamespace

import pytest

from judgegov.base.audit import activity
from tests import builders as b


@pytest.mark.django_db
@pytest.mark.parametrize(("last_write", "ends_at"), [(timedelta(), 1 + 7 + 1 + 7 + 1), (timedelta(seconds=4), 3)])
def test_background_work_rests_only_while_others_write(monkeypatch, time_machine, last_write, ends_at):
    time_machine.move_to("2030-01-01", tick=False)
    b.workspace()
    time_machine.shift(last_write)
    clock, steps = [0], iter([True, True, False])

    def spend(seconds=1):
        clock[0] += seconds

    monkeypatch.setattr(activity, "time", SimpleNamespace(monotonic=lambda: clock[0], sleep=spend))
    assert not activity.step_by_step(lambda: spend() or next(steps), seconds=60)
    assert clock == [ends_at]
    assert activity.step_by_step(lambda: spend() or True, seconds=2)
