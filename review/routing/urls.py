from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.decisions.policy import RoutingPolicy
from review.web import routed

urlpatterns = [
    page("cases/routed/", routed.routed, name="routed", get=READ, post=MANAGE),
    policy_endpoint(RoutingPolicy),
]
