from calibration.agreement import api, views
from calibration.agreement.models import Dimension
from calibration.agreement.policy import CheckPolicy
from judgegov.base.access.roles import GOVERN, MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("agreement/", views.agreement, name="agreement", get=READ),
    page("agreement/raters/", views.raters, name="agreement-raters", get=READ),
    page("agreement/splits/", views.splits, name="agreement-splits", get=READ, query=["rater", *Dimension.values]),
    page("agreement/tasks/", views.tasks, name="consensus-tasks", get=READ),
    page("agreement/tasks/<int:task_id>/", views.task, name="consensus-task", get=READ, post=GOVERN),
    page("agreement/checks/", views.known_answers, name="known-answers", get=READ, post=MANAGE),
    page("agreement/checks/<int:known_id>/remove/", views.remove, name="known-answer-remove", post=MANAGE),
    endpoint("agreement/", api.AgreementView, name="agreement", get=READ),
    endpoint("agreement/splits/", api.Splits, name="agreement-splits", get=READ),
    endpoint("agreement/tasks/", api.Tasks, name="consensus-tasks", get=READ),
    endpoint("agreement/tasks/<int:task_id>/close/", api.CloseTask, name="consensus-task-close", post=GOVERN),
    endpoint("known-answers/", api.KnownAnswers, name="known-answers", get=READ, post=MANAGE),
    endpoint("known-answers/<int:known_id>/", api.OneKnownAnswer, name="known-answer", delete=MANAGE),
    endpoint("known-answers/raters/", api.Standings, name="known-answer-raters", get=READ),
    policy_endpoint(CheckPolicy),
]
