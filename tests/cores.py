"""A pytest plugin: each test process shares a core with its PostgreSQL.

The two only ever take turns, and do so faster on one core than across two. Tests that start other programs get
every core, so that those run side by side, unless their programs take turns too.
"""

import os
from contextlib import contextmanager

import pytest

ALL = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
_number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_processes = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
OWN = ALL and (ALL[_number::_processes] or ALL)


@contextmanager
def on(cores):
    """What is started meanwhile stays on them."""
    if cores is None:  # macOS offers no choice.
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def set_free(process_id):
    if ALL:
        os.sched_setaffinity(process_id, ALL)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    starts_programs = item.get_closest_marker("processes") or item.get_closest_marker("browser")
    with on(ALL if starts_programs and not starts_programs.kwargs.get("in_turn") else OWN):
        return (yield)
