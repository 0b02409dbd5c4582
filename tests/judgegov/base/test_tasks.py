import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from queue import LifoQueue

import pytest
from django.db import connection, transaction

from judgegov.base import tasks
from judgegov.celery import app
from judgegov.runtime import running, workers
from judgegov.runtime.models import JobStatus
from tests.processes import wait_for

pytestmark = pytest.mark.django_db


def periodic(function):
    return tasks.Task("example", function, timedelta(seconds=1), "short")


def test_a_task_is_woken_only_by_a_commit(settings, django_capture_on_commit_callbacks):
    settings.JOBS_WAKE = "inline"
    woken = []
    with django_capture_on_commit_callbacks(execute=True):
        with transaction.atomic():
            tasks.wake(periodic(woken.append), 1)
            transaction.set_rollback(True)
        tasks.wake(periodic(woken.append), 2)
        assert woken == []
    assert woken == [2]


def test_a_dead_broker_fails_no_caller_and_is_left_alone_for_a_while(
    settings, monkeypatch, caplog, django_capture_on_commit_callbacks
):
    attempts = []

    def refuse(name, **options):
        attempts.append((name, options["queue"]))
        raise ConnectionError

    settings.JOBS_WAKE = "send"
    monkeypatch.setattr(app, "send_task", refuse)
    monkeypatch.setattr(tasks, "_broker_failed_at", float("-inf"))
    with django_capture_on_commit_callbacks(execute=True):
        tasks.wake("judgegov.runtime.tasks.pulse_long")
        tasks.wake("judgegov.runtime.tasks.pulse_short")
    assert attempts == [("judgegov.runtime.tasks.pulse_long", "long")]
    assert "waits for its sweep" in caplog.text


def test_every_periodic_task_is_scheduled_and_its_ticks_expire():
    sealing = workers.schedule()["judgegov.base.audit.tasks.seal_events"]
    assert sealing["options"] == {"queue": "short", "expires": 30}
    assert set(workers.schedule()) == {task.name for task in tasks.declared() if task.every}


@pytest.mark.django_db(transaction=True)
def test_of_five_ticks_one_runs_one_waits_and_the_rest_are_dropped():
    release, runs = threading.Event(), []

    def slow():
        runs.append("start")
        release.wait(30)
        runs.append("end")

    def tick():
        running.run_periodic(periodic(slow))
        connection.close()

    first, *later = [threading.Thread(target=tick) for _ in range(5)]
    first.start()
    wait_for(lambda: runs)
    for thread in later:
        thread.start()
    wait_for(lambda: sum(thread.is_alive() for thread in later) == 1)
    release.set()
    for thread in [first, *later]:
        thread.join()
    assert runs == ["start", "end", "start", "end"]


def test_a_failed_run_is_recorded_by_its_type_alone():
    with pytest.raises(ValueError, match="private"):
        running.run_periodic(periodic(lambda: int("private")))
    assert JobStatus.objects.get().error == "ValueError"


@pytest.mark.django_db(transaction=True)
def test_jobs_hand_on_their_connection_unless_they_fail(monkeypatch):
    monkeypatch.setattr(running, "_spare_connections", LifoQueue())
    backends = []

    def note(divisor):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            backends.append(cursor.fetchone()[0])
            cursor.execute("SELECT 1 / %s", [divisor])

    for divisor in (1, 1, 0, 0):
        with ThreadPoolExecutor() as thread:
            thread.submit(running.run, periodic(note), divisor).result()
    assert backends[0] == backends[1] == backends[2] != backends[3]
