from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only, check_inserts
from review.cases.models import UNCHECKED, Case, Erasable, readable
from review.criteria.models import CriteriaVersion

UNFINISHED = ("open", "adjudication")


class ReviewQuerySet(models.QuerySet["Review"]):
    def real(self) -> Self:
        """Known-answer checks are neither work nor evidence about a case."""
        return self.exclude(kind=Review.Kind.CHECK)

    def backlog(self) -> Self:
        """Unfinished reviews that can still be read."""
        return self.real().filter(readable(timezone.now(), "case__"), state__in=UNFINISHED)

    def made_here(self) -> Self:
        return self.real().exclude(kind=Review.Kind.IMPORTED)

    def fully_rated(self) -> Self:
        return self.real().filter(state__in=[Review.State.RESOLVED, Review.State.ADJUDICATION])

    def standing(self) -> Self:
        """Of each case, the review whose label stands: the latest rated here, or failing that the imported labels.

        It has no label while it awaits adjudication, or if it ended without a verdict.
        """
        here = Review.objects.made_here().fully_rated().filter(case=OuterRef("case"))
        latest_here = ~Q(kind=Review.Kind.IMPORTED) & ~Exists(here.filter(pk__gt=OuterRef("pk")))
        return self.fully_rated().filter(latest_here | ~Exists(here))

    def settled(self) -> Self:
        """Standing verdicts on readable cases that nobody is looking at again."""
        again = Review.objects.made_here().filter(case=OuterRef("case"), state__in=UNFINISHED)
        decided = self.standing().filter(state=Review.State.RESOLVED, resolution__verdict__isnull=False)
        return decided.filter(readable(timezone.now(), "case__"), ~Exists(again))


class Review(models.Model):
    """A case put to people. Its kind is never shown to a rater."""

    class Kind(models.TextChoices):
        ESCALATION = "escalation"
        AUDIT = "audit", "Blind audit"
        RECALL = "recall"
        REGRESSION = "regression", "Blind review for a regression audit"
        DISPUTE = "dispute", "Disputed gold label"
        CHOSEN = "chosen", "Sent to people by hand"
        CHECK = "check", "Known-answer check"
        IMPORTED = "imported", "Imported labels"

    class State(models.TextChoices):
        OPEN = "open"
        ADJUDICATION = "adjudication", "Awaits adjudication"
        RESOLVED = "resolved"
        CANCELLED = "cancelled"

    workspace = models.ForeignKey(
        Workspace, models.DO_NOTHING, related_name="reviews", db_constraint=False, db_index=False
    )
    case = models.ForeignKey(Case, models.PROTECT, related_name="reviews")
    kind = models.TextField(choices=Kind)
    state = models.TextField(choices=State, default=State.OPEN)
    criteria = models.ForeignKey(CriteriaVersion, models.DO_NOTHING, **UNCHECKED)
    raters = models.PositiveSmallIntegerField()
    priority = models.SmallIntegerField(default=0, help_text="Higher goes first.")
    draw = models.FloatField(default=0, db_default=0, help_text="Within a priority, lower goes first.")
    risk = models.FloatField(default=0, db_default=0, help_text="Within a deadline, higher goes first.")
    deadline = models.DateTimeField(null=True)
    adjudicator = models.ForeignKey(User, models.DO_NOTHING, null=True, help_text="The one assigned.", **UNCHECKED)
    breached_at = models.DateTimeField(null=True, help_text="When the missed deadline was acted on.")
    opened_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)
    resolution = models.ForeignKey("Resolution", models.DO_NOTHING, null=True, **UNCHECKED)

    objects = ReviewQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["case"],
                condition=Q(state__in=UNFINISHED) & ~Q(kind__in=["imported", "check"]),
                name="one_unfinished_review",
            ),
            models.UniqueConstraint(fields=["case"], condition=Q(kind="imported"), name="one_imported_review"),
        ]
        indexes = [
            models.Index(fields=["workspace", "state", "deadline"], name="review_by_state"),
            models.Index(
                fields=["workspace", "-priority", "draw", "deadline", "-risk", "id"],
                condition=Q(state__in=UNFINISHED),
                name="review_in_queue_order",
            ),
            models.Index(
                fields=["workspace", "breached_at", "deadline"],
                condition=Q(state__in=UNFINISHED),
                name="review_by_breach",
            ),
        ]


class Seat(models.Model):
    """One of a review's N places. It repeats the review's order in the queue, so that a claim reads one index."""

    class State(models.TextChoices):
        OPEN = "open"
        RATED = "rated"
        CLOSED = "closed"

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    review = models.ForeignKey(Review, models.DO_NOTHING, related_name="seats", db_constraint=False, db_index=False)
    state = models.TextField(choices=State, default=State.OPEN)
    priority = models.SmallIntegerField()
    draw = models.FloatField(default=0, db_default=0)
    risk = models.FloatField(default=0, db_default=0)
    deadline = models.DateTimeField()
    domain = models.TextField(default="")
    swapped = models.BooleanField(default=False, help_text="Answer B is shown first.")
    barred = ArrayField(models.BigIntegerField(), default=list, help_text="Users who rated, skipped or revealed.")
    reserved_for = models.ForeignKey(User, models.DO_NOTHING, null=True, **UNCHECKED)
    holder = models.ForeignKey(User, models.DO_NOTHING, null=True, **UNCHECKED)
    claimed_at = models.DateTimeField(null=True)
    lease_expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["review", "holder"], name="one_seat_a_review"),
            models.UniqueConstraint(
                fields=["workspace", "holder"], condition=Q(state="open", holder__isnull=False), name="one_seat_held"
            ),
        ]
        indexes = [
            models.Index(
                fields=["workspace", "-priority", "draw", "deadline", "-risk", "id"],
                condition=Q(state="open"),
                name="queue",
            ),
            models.Index(
                fields=["reserved_for"], condition=Q(state="open", reserved_for__isnull=False), name="seat_reserved"
            ),
        ]


class RatingQuerySet(models.QuerySet["Rating"]):
    def real(self) -> Self:
        """Without the answers to known-answer checks."""
        return self.exclude(review__kind=Review.Kind.CHECK)


class Rating(models.Model):
    """One person's answer, with pairs mapped back to A and B. No verdict means unratable."""

    ATTESTED_FIELDS = ("review_id", "rater_id", "verdict", "scores_a", "scores_b", "is_adjudication", "amends_id")

    review = models.ForeignKey(Review, models.PROTECT, related_name="ratings")
    seat = models.ForeignKey(Seat, models.PROTECT, null=True, related_name="ratings", db_index=False)
    rater = models.ForeignKey(User, models.DO_NOTHING, null=True, **UNCHECKED)
    rater_name = models.TextField(help_text="A username, or an imported label's rater.")
    is_adjudication = models.BooleanField(default=False)
    amends = models.OneToOneField("self", models.PROTECT, null=True, related_name="amendment")
    verdict = models.TextField(null=True)  # noqa: DJ001
    scores_a = models.JSONField(null=True, help_text="Of the answer, or of answer A.")
    scores_b = models.JSONField(null=True)
    criteria = ArrayField(models.TextField(), default=list, help_text="The criteria that decided it.")
    failed_a = ArrayField(models.TextField(), default=list, help_text="Critical criteria that the answer, or A, fails.")
    failed_b = ArrayField(models.TextField(), default=list)
    seconds = models.FloatField(null=True)
    round = models.PositiveSmallIntegerField(
        null=True, help_text="Of an imported label, if its case had several reviews."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = RatingQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["seat"], condition=Q(seat__isnull=False, amends=None), name="one_rating_a_seat"
            ),
            # An adjudication is a rating too, so this also keeps raters from adjudicating their own review.
            models.UniqueConstraint(
                fields=["review", "rater"],
                condition=Q(rater__isnull=False, amends=None),
                name="one_rating_a_person",
            ),
        ]
        indexes = [models.Index(fields=["rater", "id"], condition=Q(rater__isnull=False), name="rating_by_rater")]
        triggers = [append_only()]


class RatingText(Erasable):
    rating = models.OneToOneField(Rating, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    reason = models.TextField(default="")
    evidence = models.JSONField(default=list)
    claims = models.JSONField(default=list)
    no_claims = models.JSONField(default=list, db_default=[], help_text="Sentences marked as claiming nothing.")


_UNSUPPORTED_VERDICT = """
    SELECT 1 FROM new_rows n WHERE n.verdict IS NOT NULL AND NOT coalesce(CASE n.kind
        WHEN 'adjudicated' THEN (
            SELECT r.is_adjudication AND r.review_id = n.review_id AND r.verdict = n.verdict
            FROM labeling_rating r WHERE r.id = n.adjudication_id)
        ELSE (
            SELECT bool_and(r.verdict = n.verdict)
                AND count(*) >= (SELECT raters FROM labeling_review WHERE id = n.review_id)
            FROM labeling_rating r
            WHERE r.review_id = n.review_id AND r.verdict IS NOT NULL AND NOT r.is_adjudication
                AND coalesce(r.round, 1) = (
                    SELECT coalesce(max(round), 1) FROM labeling_rating WHERE review_id = n.review_id)
                AND (SELECT later.id FROM labeling_rating later WHERE later.amends_id = r.id) IS NULL)
    END, false)
"""


class Resolution(models.Model):
    """How a review's ratings ended."""

    ATTESTED_FIELDS = ("review_id", "kind", "verdict", "failed_critical", "adjudication_id")

    class Kind(models.TextChoices):
        CONSENSUS = "consensus"
        ADJUDICATED = "adjudicated"
        NO_CONSENSUS = "no_consensus", "No consensus"
        UNRATABLE = "unratable"

    review = models.ForeignKey(Review, models.PROTECT, related_name="resolutions")
    kind = models.TextField(choices=Kind)
    verdict = models.TextField(null=True)  # noqa: DJ001
    criteria = ArrayField(models.TextField(), default=list)
    failed_critical = ArrayField(models.TextField(), default=list, help_text="In a pair, by the loser.")
    adjudication = models.ForeignKey(Rating, models.PROTECT, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(kind__in=["consensus", "adjudicated"], verdict__isnull=False)
                | Q(kind__in=["no_consensus", "unratable"], verdict=None),
                name="verdict_fits_resolution",
            )
        ]
        # The queue's page and its alerts look for these few among all.
        indexes = [models.Index(fields=["id"], condition=Q(verdict=None), name="resolution_without_verdict")]
        triggers = [append_only(), check_inserts("rests_on_ratings", _UNSUPPORTED_VERDICT, "no ratings support it")]


class Recusal(models.Model):
    """Why a person does not rate a case. A skip holds for one review, the others for good."""

    class Kind(models.TextChoices):
        SKIP = "skip"
        CONFLICT = "conflict", "Conflict of interest"
        REVEAL = "reveal"

    case = models.ForeignKey(Case, models.PROTECT, related_name="recusals")
    user = models.ForeignKey(User, models.PROTECT)
    kind = models.TextField(choices=Kind)
    created_at = models.DateTimeField(default=timezone.now)


class DomainLimit(models.Model):
    """The domains that a reviewer is given. Without a row, all."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    user = models.ForeignKey(User, models.PROTECT)
    domains = ArrayField(models.TextField())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_domain_limit")]


class RaterHold(models.Model):
    """A reviewer who is given known-answer checks and nothing else."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    user = models.ForeignKey(User, models.PROTECT)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_rater_hold")]


class Draft(Erasable):
    """An answer that was not submitted yet. Pairs are in terms of A and B, so it fits any seat of its review."""

    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    review = models.ForeignKey(Review, models.DO_NOTHING, **UNCHECKED)
    author = models.ForeignKey(User, models.DO_NOTHING, **UNCHECKED)
    answer = models.JSONField()

    class Meta(Erasable.Meta):
        constraints = [models.UniqueConstraint(fields=["review", "author"], name="one_draft_a_person")]


class Note(Erasable):
    """What a person said about a case other than a rating."""

    class Kind(models.TextChoices):
        SKIP = "skip", "Skipped"
        CONFLICT = "conflict", "Conflict of interest"
        UNCLEAR = "unclear", "Unclear criteria"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    author = models.ForeignKey(User, models.DO_NOTHING, **UNCHECKED)
    kind = models.TextField(choices=Kind)
    criterion = models.TextField(default="")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
