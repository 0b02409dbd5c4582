from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field
from rest_framework.exceptions import ValidationError

from judgegov.base.api.pagination import Page
from judgegov.base.api.views import WorkspaceView
from review.labels.deadlines import MAX_PRIORITY
from review.queue import queries
from review.queue.actions import CAUSES, reassign, reprioritise
from review.queue.capacity import DAY, BacklogHours, Scenario, current_plan
from review.queue.forecast import STEPS_PER_DAY
from review.queue.listing import QueuedReview, QueueFilter, describe


class QueueSummary(BaseModel):
    reviews: int
    awaiting_adjudication: int
    overdue: int
    due_soon: int
    unstaffed: int = Field(description="Too few of the present people may rate or adjudicate them.")
    oldest_opened_at: datetime | None
    stalled: int = Field(description="Cases that ended without a verdict, and wait for an owner to reopen them.")


class ChosenReviews(BaseModel):
    reviews: list[Annotated[int, Field(ge=1, le=2**53)]] = Field(min_length=1, max_length=10_000)


class NewPriority(ChosenReviews):
    priority: int = Field(ge=0, le=MAX_PRIORITY)


class NewAssignee(ChosenReviews):
    assignee: str | None = Field(description="A reviewer's or adjudicator's username. Null means anyone.")


class ReviewsChanged(BaseModel):
    changed: int


class UnchangedReview(BaseModel):
    review: int
    cause: str = Field(json_schema_extra={"enum": [*CAUSES]})
    message: str


class ReviewsReassigned(ReviewsChanged):
    unchanged: list[UnchangedReview]


class MissedDeadline(BaseModel):
    deadline: datetime
    priority: int
    reviews: float


class CapacityForecast(BaseModel):
    assumed: bool = Field(description="Too few ratings are timed, so the pace is a default and not a measurement.")
    cases_per_day: float = Field(description="As measured.")
    seconds_per_rating: float
    clears_in_days: float | None = Field(description="Null when work arrives at least as fast as it is done.")
    backlog: list[float] = Field(description="Open reviews today and on each of the next 90 days.")
    misses: list[MissedDeadline]
    hours_usable: float = Field(description="Reviewer-hours a day, like the other hours.")
    hours_to_keep_up: float
    hours_to_meet_deadlines: float
    suspension_hours: float
    backlog_hours: BacklogHours


class Queue(WorkspaceView):
    ordering = "id"
    filterset_class = QueueFilter

    def get(self) -> Page[QueuedReview]:
        """List unfinished reviews, oldest first."""
        reviews = self.workspace.reviews.backlog().select_related("case", "adjudicator")
        listing = QueueFilter(self.request.query_params, reviews, actor=self.actor, workspace=self.workspace)
        if not listing.is_valid():
            raise ValidationError(listing.errors)
        if behind := listing.unsearched():
            self.headers["Unsearched-Cases"] = str(behind)
        return self.linked(describe(self.actor, self.workspace, self.paginate(listing.qs)))


class QueueSummaryView(WorkspaceView):
    def get(self) -> QueueSummary:
        """Count what is waiting, overdue or can't be staffed."""
        return QueueSummary(**queries.summary(self.workspace), stalled=queries.stalled_cases(self.workspace).count())


class Priority(WorkspaceView):
    def post(self, body: NewPriority) -> ReviewsChanged:
        """Set the priority of reviews."""
        changed = reprioritise(
            actor=self.actor, workspace=self.workspace, review_ids=body.reviews, priority=body.priority
        )
        return ReviewsChanged(changed=changed)


class Assignee(WorkspaceView):
    def post(self, body: NewAssignee) -> ReviewsReassigned:
        """Assign a seat or the adjudication of each review."""
        done = reassign(actor=self.actor, workspace=self.workspace, review_ids=body.reviews, username=body.assignee)
        unchanged = [
            UnchangedReview(review=review_id, cause=cause, message=CAUSES[cause].format(body.assignee))
            for review_id, cause in done.unchanged.items()
        ]
        return ReviewsReassigned(changed=done.changed, unchanged=unchanged)


class Capacity(WorkspaceView):
    def get(self, query: Scenario) -> CapacityForecast:
        """Forecast the backlog, as things stand or under changes."""
        plan = current_plan(self.workspace)
        result = plan.forecast(query)
        return CapacityForecast(
            assumed=plan.pace.is_assumed,
            cases_per_day=plan.cases_per_day,
            seconds_per_rating=plan.team(query).seconds_per_rating,
            clears_in_days=result.clears_in_days,
            backlog=[round(left, 1) for _, left in result.backlog[::STEPS_PER_DAY]],
            misses=[
                MissedDeadline(deadline=plan.now + miss.due_in_days * DAY, priority=miss.priority, reviews=miss.reviews)
                for miss in result.misses
            ],
            hours_usable=result.hours_usable,
            hours_to_keep_up=result.hours_to_keep_up,
            hours_to_meet_deadlines=result.hours_to_meet_deadlines,
            backlog_hours=plan.backlog_hours(query),
            suspension_hours=plan.suspension_hours(query),
        )
