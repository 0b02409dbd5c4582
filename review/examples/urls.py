from judgegov.base.access.roles import MANAGE
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.examples import api, views

urlpatterns = [
    page(
        "criteria/examples/<int:case_id>/",
        views.case_example,
        name="case-example",
        get=MANAGE,
        post=MANAGE,
        query=["side"],
    ),
    endpoint("criteria/draft/examples/", api.Examples, name="criteria-examples", post=MANAGE),
]
