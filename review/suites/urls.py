from judgegov.base.access.roles import MANAGE, READ, READ_DECISIONS, SEND_CASES
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.suites import api, views

urlpatterns = [
    page("suites/", views.suites, name="suites", get=READ, post=MANAGE, query=["name"]),
    page("suites/<int:pk>/", views.suite, name="suite", get=READ, post=MANAGE),
    page("suites/<int:pk>/check/", views.check, name="suite-check", get=READ, post=MANAGE, query=views.CheckForm),
    page("suites/<int:pk>/look/", views.look, name="suite-look", post=MANAGE),
    page("cases/<int:pk>/never-again/", views.never_again, name="case-never-again", post=MANAGE),
    endpoint("suites/", api.Suites, name="suites", get=READ_DECISIONS),
    endpoint("suites/<str:name>/", api.OneSuite, name="suite", get=READ_DECISIONS),
    endpoint("suites/<str:name>/inputs/", api.Inputs, name="suite-inputs", get=READ_DECISIONS, post=MANAGE),
    endpoint("suites/<str:name>/inputs/<int:id>/", api.OneInput, name="suite-input", delete=MANAGE),
    endpoint("suites/<str:name>/check/", api.Check, name="suite-check", get=READ_DECISIONS, post=SEND_CASES),
    endpoint("suites/<str:name>/reviews/", api.Reviews, name="suite-reviews", post=MANAGE),
]
