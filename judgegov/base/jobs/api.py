from rest_framework.generics import get_object_or_404

from judgegov.base.api.pagination import Page
from judgegov.base.api.views import WorkspaceView
from judgegov.base.jobs.actions import cancel_job, resume_job
from judgegov.base.jobs.status import JobProgress, progress_of_job


class Jobs(WorkspaceView):
    def get(self, *, kind: str | None = None) -> Page[JobProgress]:
        """The workspace's jobs, newest first."""
        jobs = self.workspace.jobs.all()
        return self.page(jobs.filter(kind=kind) if kind else jobs, progress_of_job)


class OneJob(WorkspaceView):
    def get(self, id: int) -> JobProgress:
        """A job's state and progress."""
        return progress_of_job(get_object_or_404(self.workspace.jobs.all(), pk=id))


class CancelJob(WorkspaceView):
    def post(self, id: int) -> JobProgress:
        """Cancel a job, and those that it waits for."""
        cancel_job(actor=self.actor, job=(job := get_object_or_404(self.workspace.jobs.all(), pk=id)))
        return progress_of_job(job)


class ResumeJob(WorkspaceView):
    def post(self, id: int) -> JobProgress:
        """Resume a job that has stopped or was cancelled."""
        resume_job(actor=self.actor, job=(job := get_object_or_404(self.workspace.jobs.all(), pk=id)))
        return progress_of_job(job)
