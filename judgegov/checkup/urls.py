from judgegov.base.access.roles import MANAGE, RATE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page, site_page
from judgegov.checkup import api, labelling, views
from review.rating.views.rate import draft

urlpatterns = [
    site_page("check/", views.begin, name="check-begin", methods=("GET", "POST"), query=["starter"]),
    page("check/", views.next_step, name="check", get=READ, post=MANAGE),
    page("check/rate/", labelling.next_case, name="check-rate", get=RATE),
    page(
        "check/rate/<int:seat_id>/", labelling.one_seat, name="check-seat", get=RATE, post=RATE, query=["differences"]
    ),
    page("check/rate/<int:seat_id>/draft/", draft, name="check-draft", post=RATE, query=["amending"]),
    page("check/rate/<int:seat_id>/aside/", labelling.set_aside, name="check-aside", post=RATE),
    page("check/report/", views.report, name="check-report", get=READ, post=MANAGE, query=["criterion"]),
    endpoint("check/report/", api.Report, name="check-report", get=READ, post=MANAGE),
]
