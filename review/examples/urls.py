from judgegov.base.access.roles import MANAGE
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.api import criteria as criteria_api
from review.web.criteria import draft

urlpatterns = [
    page("criteria/examples/<int:case_id>/", draft.case_example, name="case-example", get=MANAGE, post=MANAGE),
    endpoint("criteria/draft/examples/", criteria_api.Examples, name="criteria-examples", post=MANAGE),
]
