from judgegov.access.roles import MANAGE, READ
from judgegov.api.views import endpoint
from judgegov.site import policies
from judgegov.web.pages import page

urlpatterns = [
    page("policies/", policies.policies, name="policies", get=READ),
    page("policies/<slug:area>/", policies.policy, name="policy", get=READ, post=MANAGE),
    endpoint("policies/", policies.PolicyVersions, name="policies", get=READ),
]
