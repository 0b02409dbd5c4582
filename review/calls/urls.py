from judgegov.base.access.roles import MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.calls import api
from review.calls.views import calls, judges

urlpatterns = [
    page("judges/<int:pk>/calls/", calls.calls, name="judge-calls", get=READ, query=calls.CallFilter),
    page("judges/calls/<int:pk>/", calls.call, name="call", get=READ),
    page("judges/judgments/<int:pk>/call/", calls.judgment_call, name="judgment-call", get=READ),
    page("judges/<int:pk>/stop-waiting/", calls.stop, name="judge-stop-waiting", post=MANAGE),
    page("judges/<int:pk>/call-again/", calls.again, name="judge-call-again", post=MANAGE),
    page("judges/new/", judges.new, name="judge-new", get=MANAGE, post=MANAGE),
    page("judges/<int:pk>/edit/", judges.edit, name="judge-edit", get=MANAGE, post=MANAGE),
    page("judges/<int:pk>/limits/", judges.limits, name="judge-limits", get=MANAGE, post=MANAGE),
    page("judges/", judges.judges, name="judges", get=READ),
    page("judges/<int:pk>/", judges.detail, name="judge", get=READ),
    page("judges/<int:pk>/mode/", judges.mode, name="judge-mode", post=MANAGE),
    endpoint("judges/<int:id>/calls/", api.Calls, name="judge-calls", get=READ),
    endpoint("judges/<int:id>/outage/", api.Outage, name="judge-outage", post=MANAGE),
    endpoint("call-batches/", api.Batches, name="call-batches", get=READ),
    endpoint("call-batches/<int:id>/", api.OneBatch, name="call-batch", patch=MANAGE),
    endpoint("judges/", api.Judges, name="judges", get=READ, post=MANAGE),
    endpoint("judge-trials/", api.Trials, name="judge-trials", post=MANAGE),
    endpoint("judges/<int:id>/", api.OneJudge, name="judge", get=READ, patch=MANAGE),
]
