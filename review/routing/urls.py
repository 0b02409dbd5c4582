from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.routing import api, views
from review.routing.policy import RoutingPolicy

urlpatterns = [
    page("cases/routed/", views.routed, name="routed", get=READ, post=MANAGE),
    endpoint("routing/watched/", api.WatchedCases, name="watched-cases", post=MANAGE),
    policy_endpoint(RoutingPolicy),
]
