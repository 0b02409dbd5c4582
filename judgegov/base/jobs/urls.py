from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.jobs import api, views
from judgegov.base.ui.pages import page

urlpatterns = [
    page("jobs/<int:pk>/", views.job, name="job", get=READ, post=MANAGE),
    endpoint("jobs/", api.Jobs, name="jobs", get=READ),
    endpoint("jobs/<int:id>/", api.OneJob, name="job", get=READ),
    endpoint("jobs/<int:id>/cancel/", api.CancelJob, name="job-cancel", post=MANAGE),
    endpoint("jobs/<int:id>/resume/", api.ResumeJob, name="job-resume", post=MANAGE),
]
