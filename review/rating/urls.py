from judgegov.base.access.roles import ADJUDICATE, MANAGE, RATE, READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.api import adjudications as adjudications_api
from review.api import assignments as assignments_api
from review.api import raters as raters_api
from review.web.rating import adjudicate, rate, raters

urlpatterns = [
    page("adjudicate/", adjudicate.adjudications, name="adjudications", get=ADJUDICATE),
    page("adjudicate/<int:review_id>/", adjudicate.one_review, name="adjudicate", get=ADJUDICATE, post=ADJUDICATE),
    page("adjudicate/<int:review_id>/draft/", adjudicate.draft, name="adjudicate-draft", post=ADJUDICATE),
    page("adjudicate/<int:review_id>/aside/", adjudicate.set_aside, name="adjudicate-aside", post=ADJUDICATE),
    page("rate/", rate.rate, name="rate", get=RATE),
    page("rate/waiting/", rate.waiting, name="rate-waiting", get=RATE),
    page("rate/last/", rate.last_rating, name="rate-last", get=RATE),
    page("rate/<int:seat_id>/", rate.one_seat, name="rate-seat", get=RATE, post=RATE),
    page("rate/<int:seat_id>/draft/", rate.draft, name="rate-draft", post=RATE),
    page("rate/<int:seat_id>/aside/", rate.set_aside, name="rate-aside", post=RATE),
    page("my-ratings/", rate.my_ratings, name="my-ratings", get=RATE),
    page("criteria/notes/", raters.rater_notes, name="rater-notes", get=READ),
    page("members/domains/", raters.reviewer_domains, name="domain-limits", get=READ, post=MANAGE),
    endpoint("adjudications/", adjudications_api.Adjudications, name="adjudications", get=ADJUDICATE),
    endpoint(
        "adjudications/<int:id>/", adjudications_api.Adjudication, name="adjudication", get=ADJUDICATE, post=ADJUDICATE
    ),
    endpoint(
        "adjudications/<int:id>/conflict/",
        adjudications_api.AdjudicationConflict,
        name="adjudication-conflict",
        post=ADJUDICATE,
    ),
    endpoint("assignments/", assignments_api.Assignments, name="assignments", post=RATE),
    endpoint("assignments/status/", assignments_api.Status, name="assignment-status", get=RATE),
    endpoint("assignments/<int:id>/", assignments_api.OneAssignment, name="assignment", get=RATE, delete=RATE),
    endpoint(
        "assignments/<int:id>/rating/", assignments_api.AssignmentRating, name="assignment-rating", post=RATE, put=RATE
    ),
    endpoint("assignments/<int:id>/draft/", assignments_api.AssignmentDraft, name="assignment-draft", put=RATE),
    endpoint("assignments/<int:id>/heartbeat/", assignments_api.Heartbeat, name="assignment-heartbeat", post=RATE),
    endpoint("assignments/<int:id>/skip/", assignments_api.SkipAssignment, name="assignment-skip", post=RATE),
    endpoint("assignments/<int:id>/flag/", assignments_api.FlagCriteria, name="assignment-flag", post=RATE),
    endpoint("my-ratings/", raters_api.MyRatings, name="my-ratings", get=RATE),
    endpoint("rater-notes/", raters_api.Notes, name="rater-notes", get=READ),
    endpoint("domain-limits/", raters_api.DomainLimits, name="domain-limits", get=READ, post=MANAGE),
]
