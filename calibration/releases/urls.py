from calibration.releases import api, views
from judgegov.base.access.roles import MANAGE, READ, READ_DECISIONS
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("releases/", views.compare, name="releases", get=READ, post=MANAGE, query=views.PairForm),
    endpoint("compare/", api.CompareView, name="compare-releases", get=READ_DECISIONS),
    endpoint("compare/labels/", api.CompareLabelsView, name="compare-labels", post=MANAGE),
]
