from judgegov.access.roles import MANAGE, READ
from judgegov.site.policies import policy_endpoint
from judgegov.web.pages import page
from review.decisions.policy import RoutingPolicy
from review.web import routed

urlpatterns = [
    page("cases/routed/", routed.routed, name="routed", get=READ, post=MANAGE),
    policy_endpoint(RoutingPolicy),
]
