from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.teams import api, views

urlpatterns = [
    page("judges/team/", views.team, name="team", get=READ, post=MANAGE),
    endpoint("team/", api.Team, name="team", get=READ, post=MANAGE),
]
