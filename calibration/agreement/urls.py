from calibration.agreement.policy import CheckPolicy
from calibration.api import agreement as agreement_api
from calibration.web import agreement, known_answers
from judgegov.base.access.roles import GOVERN, MANAGE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.policies.api import policy_endpoint
from judgegov.base.ui.pages import page

urlpatterns = [
    page("agreement/", agreement.agreement, name="agreement", get=READ),
    page("agreement/raters/", agreement.raters, name="agreement-raters", get=READ),
    page("agreement/splits/", agreement.splits, name="agreement-splits", get=READ),
    page("agreement/tasks/", agreement.tasks, name="consensus-tasks", get=READ),
    page("agreement/tasks/<int:task_id>/", agreement.task, name="consensus-task", get=READ, post=GOVERN),
    page("agreement/checks/", known_answers.known_answers, name="known-answers", get=READ, post=MANAGE),
    page("agreement/checks/<int:known_id>/remove/", known_answers.remove, name="known-answer-remove", post=MANAGE),
    endpoint("agreement/", agreement_api.Agreement, name="agreement", get=READ),
    endpoint("agreement/splits/", agreement_api.Splits, name="agreement-splits", get=READ),
    endpoint("agreement/tasks/", agreement_api.Tasks, name="consensus-tasks", get=READ),
    endpoint("agreement/tasks/<int:task_id>/close/", agreement_api.CloseTask, name="consensus-task-close", post=GOVERN),
    endpoint("known-answers/", agreement_api.KnownAnswers, name="known-answers", get=READ, post=MANAGE),
    endpoint("known-answers/<int:known_id>/", agreement_api.OneKnownAnswer, name="known-answer", delete=MANAGE),
    endpoint("known-answers/raters/", agreement_api.Standings, name="known-answer-raters", get=READ),
    policy_endpoint(CheckPolicy),
]
