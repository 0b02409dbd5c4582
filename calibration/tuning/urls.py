from calibration.tuning import api, views
from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("judges/<int:pk>/cut/", views.cut, name="judge-cut", get=READ, post=MANAGE, query=views.CutForm),
    page(
        "judges/<int:pk>/improve/",
        views.improve,
        name="judge-improve",
        get=READ,
        post=MANAGE,
        query=views.ImproveForm,
    ),
    page("judges/improvements/<int:pk>/", views.improvement, name="improvement", get=READ),
    endpoint("judges/<int:id>/cut/", api.CutView, name="judge-cut", post=MANAGE),
    endpoint("judges/<int:id>/improvements/", api.StartView, name="judge-improve", post=MANAGE),
    endpoint("judges/<int:id>/improvements/estimate/", api.EstimateView, name="judge-improve-estimate", post=MANAGE),
    endpoint("improvements/<int:id>/", api.ImprovementView, name="improvement", get=READ),
    endpoint("improvements/<int:id>/cancel/", api.CancelView, name="improvement-cancel", post=MANAGE),
    endpoint("improvements/<int:id>/resume/", api.ResumeView, name="improvement-resume", post=MANAGE),
]
