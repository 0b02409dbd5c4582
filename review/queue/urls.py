from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page
from review.api import queue as queue_api
from review.labels.deadlines import DeadlinePolicy
from review.web import capacity, queue

urlpatterns = [
    page("capacity/", capacity.capacity, name="capacity", get=READ),
    page("queue/", queue.queue, name="queue", get=READ, post=MANAGE),
    endpoint("queue/", queue_api.Queue, name="queue", get=READ),
    endpoint("queue/summary/", queue_api.Summary, name="queue-summary", get=READ),
    endpoint("queue/priority/", queue_api.Priority, name="queue-priority", post=MANAGE),
    endpoint("queue/assignee/", queue_api.Assignee, name="queue-assignee", post=MANAGE),
    endpoint("capacity/", queue_api.Capacity, name="capacity", get=READ),
    policy_endpoint(DeadlinePolicy),
]
