from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies import api, views
from judgegov.base.ui.pages import page

urlpatterns = [
    page("policies/", views.policies, name="policies", get=READ),
    page("policies/<slug:area>/", views.policy, name="policy", get=READ, post=MANAGE),
    endpoint("policies/", api.PolicyVersions, name="policies", get=READ),
]
