import gc
import logging
import os
import re
import secrets
from pathlib import Path

import django

from benchmarks.timing import say
from benchmarks.walk.untimed import UNTIMED
from judgegov.runtime import COLLECT_AFTER_OBJECTS
from judgegov.runtime.postgres import Cluster

PLAIN_LIST = "GET cases/ (page)"
# Milliseconds, or why there was nothing to time.
Timings = dict[str, float | str]


def walk(home: Path, size: int, only: str) -> Timings:
    """It sets Django up for this installation, so each size needs a process of its own."""
    os.environ.update(JUDGEGOV_HOME=str(home), DJANGO_SETTINGS_MODULE="judgegov.settings")
    django.setup()
    from django.conf import settings

    from benchmarks.walk.scene import scene_of
    from benchmarks.walk.steps import steps, timed
    from judgegov.runtime import database

    settings.JOBS_WAKE = "ignore"
    settings.ALLOWED_HOSTS = ["testserver"]
    settings.METRICS_TOKEN = secrets.token_hex()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    logging.disable(logging.WARNING)
    timings: Timings = {}
    # The time of parallel workers would go uncounted.
    cluster = Cluster(home, fsync="off", max_parallel_workers_per_gather="0")
    with cluster.in_use(), database.ready(), scene_of(size) as scene:
        for name, step in steps(scene):
            if name.partition(" (")[0] not in UNTIMED and (name == PLAIN_LIST or re.search(only, name)):
                timings[name] = took = timed(step)
                say(f"{size:,} {name}: {took if isinstance(took, str) else round(took)}")
    return timings
