"""The Celery app. Declare and send work through `judgegov.base.tasks`."""

import os
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "judgegov.settings")

# Celery's fix-up for Django would close the database connection around every job.
app = Celery("judgegov", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")


@signals.setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""
