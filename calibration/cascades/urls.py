from calibration.cascades import api, views
from judgegov.base.access.roles import MANAGE, READ, Ability
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("judges/cascade/", views.cascade, name="cascade", get=READ, post=MANAGE, query=views.PARAMETERS),
    endpoint("cascades/", api.CascadesView, name="cascades", post=MANAGE),
    endpoint("cascades/next-judge/", api.NextJudgeView, name="cascade-next-judge", get=Ability.READ_DECISIONS),
]
