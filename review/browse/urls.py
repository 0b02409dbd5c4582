from judgegov.base.access.roles import GOVERN, MANAGE, RATE, READ, READ_DECISIONS, SEND_CASES
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.browse import api, explorer, explorer_api, views
from review.browse.filters import CaseFilter
from review.cases.policy import DataPolicy
from review.cases.tagging import HardTypePolicy

urlpatterns = [
    page("cases/", explorer.cases, name="cases", get=READ, query=explorer.FILTERS),
    page("cases/filters/", explorer.more_filters, name="case-filters", get=READ, query=explorer.FILTERS),
    page("cases/count/", explorer.count, name="case-count", get=READ, query=CaseFilter.base_filters),
    page("cases/actions/", explorer.act, name="case-actions", post=MANAGE),
    page("cases/actions/<int:pk>/", explorer.action, name="case-action", get=READ),
    page("cases/export/", explorer.export, name="case-export", post=READ),
    page("cases/views/", explorer.views, name="case-views", post=MANAGE),
    page("cases/rules/", explorer.rules, name="own-rules", get=READ, post=MANAGE, query=CaseFilter.base_filters),
    page("cases/<int:pk>/panel/", views.panel, name="case-panel", get=READ),
    page("cases/<int:pk>/", views.case, name="case", get=READ),
    page("cases/<int:pk>/reveal/", views.case_reveal, name="case-reveal", post=RATE),
    page("cases/<int:pk>/reopen/", views.case_reopen, name="case-reopen", post=GOVERN),
    endpoint("cases/", api.CasesView, name="cases", get=READ_DECISIONS, post=SEND_CASES),
    endpoint("cases/<path:id>/", api.OneCaseView, name="case", get=READ_DECISIONS),
    endpoint("case-counts/", explorer_api.CaseCounts, name="case-counts", post=READ_DECISIONS),
    endpoint("case-actions/", explorer_api.CaseActions, name="case-actions", post=MANAGE),
    endpoint("case-actions/<int:id>/", explorer_api.OneCaseAction, name="case-action", get=READ),
    endpoint("case-exports/", explorer_api.CaseExports, name="case-exports", post=READ),
    endpoint("views/", explorer_api.SavedViews, name="views", get=READ, post=MANAGE),
    endpoint("views/<int:id>/", explorer_api.OneSavedView, name="view", delete=MANAGE),
    endpoint("routing/rule-forecasts/", explorer_api.RuleForecasts, name="rule-forecasts", post=READ),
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
