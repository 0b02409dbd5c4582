from typing import Self

from django.db import models

from judgegov.base import tasks


class JobStatusQuerySet(models.QuerySet["JobStatus"]):
    def declared(self) -> Self:
        """Without the jobs that only an earlier release had."""
        return self.filter(name__in=[each.name for each in tasks.declared()])


class JobStatus(models.Model):
    """How a periodic job's latest run ended. A recent row shows that the scheduler, broker and worker all work."""

    name = models.CharField(max_length=200, primary_key=True)
    queue = models.CharField(max_length=20)
    finished_at = models.DateTimeField()
    error = models.CharField(max_length=200, blank=True, help_text="The exception's type, never its message.")

    objects = JobStatusQuerySet.as_manager()
