from judgegov.base.access.roles import GOVERN, MANAGE, RATE, READ, READ_DECISIONS, SEND_CASES
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.api import cases as cases_api
from review.cases.policy import DataPolicy
from review.cases.tagging import HardTypePolicy
from review.web import cases

urlpatterns = [
    page("cases/", cases.cases, name="cases", get=READ),
    page("cases/<int:pk>/", cases.case, name="case", get=READ),
    page("cases/<int:pk>/reveal/", cases.case_reveal, name="case-reveal", post=RATE),
    page("cases/<int:pk>/reopen/", cases.case_reopen, name="case-reopen", post=GOVERN),
    endpoint("cases/", cases_api.Cases, name="cases", get=READ_DECISIONS, post=SEND_CASES),
    endpoint("cases/<path:id>/", cases_api.OneCase, name="case", get=READ_DECISIONS),
    endpoint("trails/<path:id>/", cases_api.Trails, name="trail", get=READ),
    endpoint("reveals/<path:id>/", cases_api.Reveal, name="reveal", post=RATE),
    endpoint("reopenings/<path:id>/", cases_api.Reopen, name="reopen", post=GOVERN),
    endpoint("status/", cases_api.Status, name="status", get=READ_DECISIONS),
    endpoint("routing/again/", cases_api.RouteAgain, name="route-again", post=GOVERN),
    endpoint("routing/fewer-raters/", cases_api.FewerRaters, name="fewer-raters", post=MANAGE),
    endpoint("routing/wider-sample/", cases_api.WidenSample, name="wider-sample", post=MANAGE),
    policy_endpoint(DataPolicy),
    policy_endpoint(HardTypePolicy),
]
