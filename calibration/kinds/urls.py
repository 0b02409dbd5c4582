from django.urls import URLPattern

from calibration.kinds import api, rating, views
from judgegov.base.access.roles import MANAGE, RATE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page


def _rating_pages(route: str, name: str) -> list[URLPattern]:
    seat = f"{route}<int:seat_id>/"
    return [
        page(route, rating.next_case, name=name, get=RATE),
        page(seat, rating.one_seat, name=f"{name}-seat", get=RATE, post=RATE, query=["differences"]),
        page(f"{seat}draft/", rating.draft, name=f"{name}-draft", post=RATE, query=["amending"]),
        page(f"{seat}aside/", rating.set_aside, name=f"{name}-aside", post=RATE),
    ]


urlpatterns = [
    page("notes/", views.notes, name="notes", get=READ, post=MANAGE, query=["all", "q"]),
    page("notes/suggested/", views.suggestions, name="notes-suggested", get=READ, post=MANAGE),
    page("notes/kinds/<int:pk>/", views.kind, name="kind", get=READ, post=MANAGE, query=["q"]),
    *_rating_pages("notes/rate/", "notes-read"),
    *_rating_pages("notes/kinds/<int:pk>/rate/", "kind-ask"),
    endpoint("notes/", api.Notes, name="notes", get=READ),
    endpoint("notes/assignments/", api.CaseToRead, name="notes-assignments", post=RATE),
    endpoint("notes/suggestions/", api.Suggestions, name="notes-suggestions", get=READ, post=MANAGE),
    endpoint("kinds/", api.Kinds, name="kinds", get=READ, post=MANAGE),
    endpoint("kinds/<int:id>/", api.OneKind, name="kind", patch=MANAGE, delete=MANAGE),
    endpoint("kinds/<int:id>/removals/", api.Removals, name="kind-removals", post=MANAGE),
    endpoint("kinds/<int:id>/merge/", api.Merge, name="kind-merge", post=MANAGE),
    endpoint("kinds/<int:id>/judge/", api.JudgeForKind, name="kind-judge", post=MANAGE),
    endpoint("kinds/<int:id>/assignments/", api.CaseToAnswer, name="kind-assignments", post=RATE),
    endpoint("kinds/<int:id>/calibration/", api.CalibrationOfKind, name="kind-calibration", post=MANAGE),
]
