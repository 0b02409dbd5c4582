import io
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from judgegov.base.tasks import Task
from judgegov.runtime import running
from judgegov.runtime.logs import Formatter

CASE_TEXT = "my account is overdrawn"


@pytest.fixture
def log():
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(Formatter())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


def test_an_error_is_logged_by_type_and_place_without_its_message(log):
    try:
        raise ValueError(CASE_TEXT)
    except ValueError as error:
        logging.getLogger("review").exception("Case %s: %s", 7, error, extra={"request": CASE_TEXT, "job": 3})
    line = json.loads(log.getvalue())
    assert (line["level"], line["message"], line["job"]) == ("ERROR", "Case 7: ValueError", 3)
    assert line["error"] == "builtins.ValueError"
    assert "test_logs.py" in line["frames"][-1]
    assert CASE_TEXT not in log.getvalue()


def test_a_failed_job_is_logged_without_its_message(log):
    def fail():
        raise ValueError(CASE_TEXT)

    with ThreadPoolExecutor() as thread:
        thread.submit(running.run, Task("example", fail, None, "short")).result()
    assert json.loads(log.getvalue())["message"] == "Task example failed"
    assert CASE_TEXT not in log.getvalue()
