from django import template
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import HttpResponseClientRefresh

from judgegov.base.access.models import Workspace
from judgegov.base.jobs.actions import cancel_job, resume_job
from judgegov.base.jobs.status import progress_of_job
from judgegov.base.jobs.tasks import work_of
from judgegov.base.ui.pages import Request, back

register = template.Library()
register.filter("job_progress", progress_of_job)
register.filter("counts_bytes", lambda job: work_of(job).counts_bytes)


def job(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    """Serves the component `jobs/job.html`. When the job ends, the page around it loads again, with the result."""
    found = get_object_or_404(workspace.jobs, pk=pk)
    if request.method == "POST":
        (resume_job if "resume" in request.POST else cancel_job)(actor=request.actor, job=found)
        return back(request)
    if request.htmx and not found.is_active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/job.html" if request.htmx else "jobs/page.html", {"job": found})
