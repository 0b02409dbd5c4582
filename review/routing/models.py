from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.audit.models import Event
from judgegov.base.db import Lock, append_only, check_inserts
from review.cases.models import UNCHECKED, Case
from review.judges.authority_models import Grant
from review.judges.models import Judge, Judgment
from review.labels.models import Resolution, Review
from review.routing.risk import RiskFormula, StepRule

# The lock comes first, so the check sees any revocation that committed before it and holds off any after it.
_HOLD_AUTHORITY = f"""
    PERFORM pg_advisory_xact_lock_shared({Lock.AUTHORITY.value}, workspace_id::int)
    FROM (SELECT DISTINCT workspace_id FROM new_rows WHERE grant_id IS NOT NULL) deciding;
"""
_WITHOUT_EVIDENCE = """
    SELECT 1 FROM new_rows d WHERE NOT coalesce(CASE
        WHEN d.resolution_id IS NOT NULL THEN (
            SELECT r.verdict = d.outcome AND (
                SELECT v.case_id = d.case_id AND v.workspace_id = d.workspace_id
                FROM labeling_review v WHERE v.id = r.review_id)
            FROM labeling_resolution r WHERE r.id = d.resolution_id)
        ELSE (
            SELECT g.workspace_id = d.workspace_id AND g.revoked_at IS NULL AND g.expires_at > d.created_at
                AND (g.kind = 'fallback' OR d.workspace_id NOT IN (
                    SELECT workspace_id FROM judges_suspension
                    WHERE lifted_at IS NULL AND (criterion = '' OR (stops_approvals AND d.outcome = 'pass'))))
                AND (
                    SELECT bool_or(j.id = d.judgment_id AND j.verdict = d.outcome)
                        AND bool_and(coalesce(j.verdict = d.outcome, (
                            SELECT count(*) > 0 FROM judges_judgment again
                            WHERE again.case_id = j.case_id AND again.judge_id = j.judge_id AND again.id > j.id
                                AND again.run_id IS NULL AND again.order = j.order AND again.repeat = j.repeat)))
                    FROM judges_judgment j
                    WHERE j.case_id = d.case_id AND j.judge_id = g.judge_id AND j.run_id IS NULL)
            FROM judges_grant g WHERE g.id = d.grant_id)
    END, false)
"""


class Decision(models.Model):
    """The outcome of a case. The database refuses one that its evidence does not bear out."""

    ATTESTED_FIELDS = ("case_id", "outcome", "resolution_id", "judgment_id", "grant_id", "created_at")

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    case = models.ForeignKey(Case, models.DO_NOTHING, related_name="decisions", db_constraint=False)
    outcome = models.TextField()
    resolution = models.ForeignKey(Resolution, models.DO_NOTHING, null=True, **UNCHECKED)
    judgment = models.ForeignKey(Judgment, models.DO_NOTHING, null=True, **UNCHECKED)
    grant = models.ForeignKey(Grant, models.DO_NOTHING, null=True, **UNCHECKED)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(resolution__isnull=False, judgment=None, grant=None)
                | Q(resolution=None, judgment__isnull=False, grant__isnull=False),
                name="decision_cites_evidence",
            )
        ]
        indexes = [models.Index(fields=["workspace", "created_at"], name="decision_by_time")]
        triggers = [
            append_only(),
            check_inserts("has_evidence", _WITHOUT_EVIDENCE, "a decision needs evidence", first=_HOLD_AUTHORITY),
        ]

    @property
    def decided_by(self) -> str:
        return "people" if self.resolution_id else "judge"

    @classmethod
    def contradictions(cls) -> Iterator[str]:
        """For `audit verify`. Judgments and routings are too many to attest, so they are held against decisions."""
        standing = Routing.objects.filter(decision__isnull=False)
        its_own = cls.objects.filter(case=OuterRef("case"), pk=OuterRef("decision"))
        later = cls.objects.filter(case=OuterRef("case"), pk__gt=OuterRef("decision"))
        cited = Judgment.objects.filter(pk=OuterRef("judgment"), case=OuterRef("case"), verdict=OuterRef("outcome"))
        found: dict[str, models.QuerySet[Any]] = {
            "cases show a decision that is not theirs": standing.exclude(Exists(its_own)),
            "cases show a decision that was replaced": standing.filter(Exists(later)),
            "cases show a decision that was withdrawn": standing.filter(
                Exists(Change.objects.filter(before=OuterRef("decision"), after=None))
            ),
            "decisions cite a judgment that was changed or deleted": cls.objects.filter(
                ~Exists(cited), judgment__isnull=False
            ),
        }
        return (f"{count} {what}" for what, rows in found.items() if (count := rows.count()))


class RiskRule(models.Model):
    """One fit. It never changes, and it acts only while the routing policy names it."""

    ATTESTED_FIELDS = ("judge_id", "numbers")

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="risk_rules")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    numbers = models.JSONField(null=True, help_text="Its formula. Empty where the fit found no useful cut.")
    report = models.JSONField()
    labels = models.PositiveIntegerField(help_text="How many labelled cases it was fitted on.")
    held_out = models.JSONField(default=dict, help_text="By case id, how often fits that left the case out kept it.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = [append_only()]

    @cached_property
    def formula(self) -> RiskFormula:
        return RiskFormula.model_validate(self.numbers)


class LadderQuerySet(models.QuerySet["Ladder"]):
    def active(self) -> "LadderQuerySet":
        return self.filter(numbers__isnull=False, retired_at=None).order_by("id")


class Ladder(models.Model):
    """A fit that nobody asked for. It sends no case anywhere: its steps are slices, and certificates do the rest."""

    ATTESTED_FIELDS = ("judge_id", "basis", "attempt", "numbers", "after_audit")

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="ladders")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    basis = models.TextField()
    attempt = models.PositiveIntegerField(help_text="How many fits of this basis have been tested, with this one.")
    numbers = models.JSONField(null=True, help_text="Its rule and steps. Empty where no step was worth a test.")
    labels = models.PositiveIntegerField(help_text="How many cases people had labelled by then.")
    terms = models.JSONField(help_text="The limits and advisers that it was fitted for.")
    finding = models.JSONField(help_text="What the fit saw, for the advice.")
    after_audit = models.BigIntegerField(help_text="The fit saw no audit after this place.")
    is_placed = models.BooleanField(default=False, help_text="The cases that were waiting have their steps.")
    aims = models.JSONField(default=dict, help_text="By claim, the widest step that reviews are to prove.")
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)

    objects = LadderQuerySet.as_manager()

    class Meta:
        triggers = [
            pgtrigger.Protect(name="kept", operation=pgtrigger.Delete),
            pgtrigger.ReadOnly(name="frozen", fields=["judge", "basis", "attempt", "numbers", "after_audit"]),
        ]

    @cached_property
    def rule(self) -> StepRule:
        return StepRule.model_validate(self.numbers)


PLACE = Coalesce("audit_place", "audit_review", output_field=models.BigIntegerField())


class RoutingQuerySet(models.QuerySet["Routing"]):
    def traffic(self) -> "RoutingQuerySet":
        """Start every sample and figure here. A suite's cases are routed too, but somebody chose them."""
        return self.filter(is_traffic=True)


class Routing(models.Model):
    """How a case was routed, and the decision that stands. Without this row, or a decision, a case is pending."""

    class Turn(models.TextChoices):
        WAITING = "waiting", "Waits in the order of its draw, to prove the judge or its next step"
        TAKEN = "taken", "Reached in that order, which makes its review an audit"

    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="routing")
    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    routed_at = models.DateTimeField()
    is_traffic = models.BooleanField(default=True, db_default=True, help_text="The case's origin, to save a join.")
    is_watched = models.BooleanField(
        default=False, db_default=False, help_text="The workspace only watched, so its reasons sent it to nobody."
    )
    policy_version = models.PositiveIntegerField()
    judge = models.ForeignKey(Judge, models.DO_NOTHING, null=True, **UNCHECKED)
    judge_verdict = models.TextField(null=True, help_text="Given in every order and repeat.")  # noqa: DJ001
    both_orders = models.BooleanField(help_text="The judge gave a verdict in both orders.")
    confidence = models.FloatField(null=True)
    lineages = ArrayField(models.TextField(), help_text="Of the generators.")
    length = models.TextField(help_text="The band of the longer answer.")
    risk = models.FloatField(null=True, help_text="The risk rule's estimate of the chance that the verdict is wrong.")
    risk_causes = ArrayField(models.TextField(), default=list, db_default=[], help_text="Where it was over the cut.")
    steps = ArrayField(models.TextField(), default=list, db_default=[], help_text="Its step on each active ladder.")
    reasons = ArrayField(models.TextField(), help_text="Empty: the judge could decide alone.")
    reasons_ever = ArrayField(models.TextField())
    own_rules = ArrayField(models.TextField(), default=list, db_default=[], help_text="The names of those that it met.")
    draw = models.FloatField(
        help_text="Uniform on [0, 1). The case is in the random sample when under the probability."
    )
    audit_probability = models.FloatField()
    audit_review = models.ForeignKey(Review, models.DO_NOTHING, null=True, **UNCHECKED)
    turn = models.TextField(choices=Turn, default="", db_default="")
    audit_place = models.BigIntegerField(null=True, help_text="Among the audits, if that is not its review's id.")
    decision = models.ForeignKey(Decision, models.DO_NOTHING, null=True, **UNCHECKED)

    objects = RoutingQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "case"], name="routing_by_workspace"),
            models.Index(fields=["workspace", "case"], condition=Q(audit_review__isnull=False), name="routing_audited"),
            models.Index("workspace", PLACE, condition=Q(audit_review__isnull=False), name="routing_by_place"),
            models.Index(fields=["workspace", "draw"], condition=Q(turn="waiting"), name="routing_waiting"),
            models.Index(fields=["draw"], name="routing_in_random_order"),
        ]
        triggers = [
            pgtrigger.Trigger(
                name="own_decision",
                when=pgtrigger.After,
                operation=pgtrigger.Insert | pgtrigger.UpdateOf("decision_id"),
                condition=pgtrigger.Q(new__decision__isnull=False),
                func="""
                    IF NEW.case_id IS DISTINCT FROM (SELECT case_id FROM decisions_decision WHERE id = NEW.decision_id)
                    THEN RAISE EXCEPTION 'that is no decision on this case' USING ERRCODE = 'check_violation';
                    END IF;
                    RETURN NULL;
                """,
            )
        ]

    @property
    def is_drawn(self) -> bool:
        return self.draw < self.audit_probability


class DueQuerySet(models.QuerySet["Due"]):
    def ready(self) -> "DueQuerySet":
        """Without the new cases that still wait for a verdict."""
        return self.exclude(held=True, case__awaits_until__gt=timezone.now())


class Due(models.Model):
    """A case that routing has yet to look at: it is new, or gained judgments or labels."""

    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    held = models.BooleanField(db_default=False, help_text="Routing found a verdict lacking, and nothing came since.")

    objects = DueQuerySet.as_manager()


class Change(models.Model):
    """A decision that was withdrawn or replaced, or made again after a withdrawal."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    case = models.ForeignKey(Case, models.PROTECT, related_name="changes")
    before = models.ForeignKey(Decision, models.PROTECT, null=True, related_name="+", db_index=False)
    after = models.ForeignKey(Decision, models.PROTECT, null=True, related_name="+", db_index=False)
    cause = models.TextField()
    event = models.ForeignKey(Event, models.DO_NOTHING, db_constraint=False, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = [append_only()]
