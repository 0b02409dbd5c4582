from django.urls import include, path

urlpatterns = [
    path("", include("review.rating.urls")),  # Routes are tried in order, and these are the busiest.
    path("", include("review.browse.urls")),
    path("", include("review.calls.urls")),
    path("", include("review.teams.urls")),
    path("", include("review.criteria.urls")),
    path("", include("review.examples.urls")),
    path("", include("review.exports.urls")),
    path("", include("review.imports.urls")),
    path("", include("review.privacy.urls")),
    path("", include("review.queue.urls")),
    path("", include("review.routing.urls")),
    path("", include("review.traces.urls")),
    path("", include("calibration.agreement.urls")),
    path("", include("calibration.bias.urls")),
    path("", include("calibration.evidence.urls")),
    path("", include("calibration.gold.urls")),
    path("", include("calibration.governance.urls")),
    path("", include("calibration.quality.urls")),
    path("", include("calibration.releases.urls")),
    path("", include("calibration.risk.urls")),
    path("", include("calibration.runs.urls")),
    path("", include("calibration.trust.urls")),
    path("", include("calibration.tuning.urls")),
    path("", include("judgegov.accounts.urls")),
    path("", include("judgegov.checkup.urls")),
    path("", include("judgegov.runtime.urls")),
    path("", include("judgegov.webhooks.urls")),
    path("", include("judgegov.workspaces.urls")),
    path("", include("judgegov.base.api.urls")),
    path("", include("judgegov.base.inbox.urls")),
    path("", include("judgegov.base.jobs.urls")),
    path("", include("judgegov.base.policies.urls")),
    path("accounts/", include("allauth.urls")),
]
handler404 = "judgegov.base.api.errors.page_not_found"
handler500 = "judgegov.base.api.errors.server_error"
