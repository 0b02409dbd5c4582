from judgegov.base.access.roles import ADJUDICATE, MANAGE, MEMBER, RATE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.rating import api
from review.rating.views import adjudicate, media, rate

urlpatterns = [
    page("adjudicate/", adjudicate.adjudications, name="adjudications", get=ADJUDICATE, query=["next"]),
    page(
        "adjudicate/<int:review_id>/",
        adjudicate.one_review,
        name="adjudicate",
        get=ADJUDICATE,
        post=ADJUDICATE,
        query=["differences"],
    ),
    page("adjudicate/<int:review_id>/draft/", adjudicate.draft, name="adjudicate-draft", post=ADJUDICATE),
    page("adjudicate/<int:review_id>/aside/", adjudicate.set_aside, name="adjudicate-aside", post=ADJUDICATE),
    page("rate/", rate.rate, name="rate", get=RATE),
    page("rate/waiting/", rate.waiting, name="rate-waiting", get=RATE),
    page("rate/last/", rate.last_rating, name="rate-last", get=RATE),
    page("rate/<int:seat_id>/", rate.one_seat, name="rate-seat", get=RATE, post=RATE, query=["differences"]),
    page("rate/<int:seat_id>/draft/", rate.draft, name="rate-draft", post=RATE, query=["amending"]),
    page("rate/<int:seat_id>/aside/", rate.set_aside, name="rate-aside", post=RATE),
    page("media/<str:digest>/", media.medium, name="medium", get=MEMBER),
    page("media/<str:digest>/<int:number>/", media.pdf_page, name="medium-page", get=MEMBER, query=media.Marked),
    page("my-ratings/", rate.my_ratings, name="my-ratings", get=RATE),
    page("criteria/notes/", rate.rater_notes, name="rater-notes", get=READ, query=["kind"]),
    page("members/domains/", rate.reviewer_domains, name="domain-limits", get=READ, post=MANAGE),
    endpoint("adjudications/", api.Adjudications, name="adjudications", get=ADJUDICATE),
    endpoint("adjudications/<int:id>/", api.Adjudication, name="adjudication", get=ADJUDICATE, post=ADJUDICATE),
    endpoint(
        "adjudications/<int:id>/conflict/", api.AdjudicationConflict, name="adjudication-conflict", post=ADJUDICATE
    ),
    endpoint("assignments/", api.Assignments, name="assignments", post=RATE),
    endpoint("assignments/status/", api.AssignmentStatusView, name="assignment-status", get=RATE),
    endpoint("assignments/<int:id>/", api.OneAssignment, name="assignment", get=RATE, delete=RATE),
    endpoint("assignments/<int:id>/rating/", api.AssignmentRating, name="assignment-rating", post=RATE, put=RATE),
    endpoint("assignments/<int:id>/draft/", api.AssignmentDraft, name="assignment-draft", put=RATE),
    endpoint("assignments/<int:id>/heartbeat/", api.Heartbeat, name="assignment-heartbeat", post=RATE),
    endpoint("assignments/<int:id>/skip/", api.SkipAssignment, name="assignment-skip", post=RATE),
    endpoint("assignments/<int:id>/flag/", api.FlagCriteria, name="assignment-flag", post=RATE),
    endpoint("my-ratings/", api.MyRatings, name="my-ratings", get=RATE),
    endpoint("rater-notes/", api.Notes, name="rater-notes", get=READ),
    endpoint("domain-limits/", api.DomainLimits, name="domain-limits", get=READ, post=MANAGE),
]
