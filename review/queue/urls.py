from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.labels.deadlines import DeadlinePolicy
from review.queue import api, views

urlpatterns = [
    page("capacity/", views.capacity, name="capacity", get=READ, query=views.ScenarioForm),
    page("queue/", views.queue, name="queue", get=READ, post=MANAGE, query=["count", *views.QueueFilter.base_filters]),
    endpoint("queue/", api.Queue, name="queue", get=READ),
    endpoint("queue/summary/", api.QueueSummaryView, name="queue-summary", get=READ),
    endpoint("queue/priority/", api.Priority, name="queue-priority", post=MANAGE),
    endpoint("queue/assignee/", api.Assignee, name="queue-assignee", post=MANAGE),
    endpoint("capacity/", api.Capacity, name="capacity", get=READ),
    policy_endpoint(DeadlinePolicy),
]
