from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.routing import views
from review.routing.policy import RoutingPolicy

urlpatterns = [
    page("cases/routed/", views.routed, name="routed", get=READ, post=MANAGE),
    policy_endpoint(RoutingPolicy),
]
