from calibration.quality import api, views
from judgegov.base.access.roles import MANAGE, READ, READ_DECISIONS
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("quality/", views.quality, name="quality", get=READ, query=views.QualityForm),
    page("quality/falls/<int:pk>/", views.fall, name="fall", get=READ, post=MANAGE),
    endpoint("quality/", api.QualityView, name="quality", get=READ_DECISIONS),
    endpoint("quality/falls/<int:id>/", api.FallView, name="fall", get=READ_DECISIONS),
    endpoint("quality/falls/<int:id>/dismiss/", api.DismissFallView, name="dismiss-fall", post=MANAGE),
    endpoint("rank/", api.RankView, name="rank", get=READ_DECISIONS),
]
