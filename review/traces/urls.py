from judgegov.base.access.roles import ADMINISTER, READ, READ_DECISIONS, SEND_CASES
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.traces import api, views

urlpatterns = [
    page("connect/", views.connect, name="connect", get=READ, post=ADMINISTER),
    page("connect/discard/", views.discard, name="connect-discard", post=ADMINISTER),
    endpoint("intake/", api.IntakeView, name="intake", get=READ_DECISIONS, delete=ADMINISTER),
    endpoint("otlp/v1/traces", api.Traces, name="otlp-traces", post=SEND_CASES),
    endpoint("otlp/v1/logs", api.Logs, name="otlp-logs", post=SEND_CASES),
]
