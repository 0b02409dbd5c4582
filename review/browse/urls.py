from judgegov.base.access.roles import GOVERN, MANAGE, RATE, READ, READ_DECISIONS, SEND_CASES
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.browse import api, views
from review.browse.filters import CaseFilter
from review.cases.policy import DataPolicy
from review.cases.tagging import HardTypePolicy

urlpatterns = [
    page("cases/", views.cases, name="cases", get=READ, query=CaseFilter.base_filters),
    page("cases/<int:pk>/", views.case, name="case", get=READ),
    page("cases/<int:pk>/reveal/", views.case_reveal, name="case-reveal", post=RATE),
    page("cases/<int:pk>/reopen/", views.case_reopen, name="case-reopen", post=GOVERN),
    endpoint("cases/", api.CasesView, name="cases", get=READ_DECISIONS, post=SEND_CASES),
    endpoint("cases/<path:id>/", api.OneCaseView, name="case", get=READ_DECISIONS),
    endpoint("trails/<path:id>/", api.Trails, name="trail", get=READ),
    endpoint("reveals/<path:id>/", api.Reveal, name="reveal", post=RATE),
    endpoint("reopenings/<path:id>/", api.Reopen, name="reopen", post=GOVERN),
    endpoint("status/", api.WorkspaceStatusView, name="status", get=READ_DECISIONS),
    endpoint("routing/again/", api.RouteAgain, name="route-again", post=GOVERN),
    endpoint("routing/fewer-raters/", api.FewerRaters, name="fewer-raters", post=MANAGE),
    endpoint("routing/wider-sample/", api.WidenSample, name="wider-sample", post=MANAGE),
    policy_endpoint(DataPolicy),
    policy_endpoint(HardTypePolicy),
]
