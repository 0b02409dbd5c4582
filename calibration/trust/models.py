from datetime import timedelta

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from calibration.trust import changes  # noqa: F401  Its proxy models carry the triggers.
from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only
from review.cases.models import UNCHECKED
from review.cases.slices import read_step
from review.judges.authority_models import ScopeEntry
from review.judges.models import Judge

# Audits are drawn in the order of their reviews' ids, or given a place from the same sequence, so one number marks
# a place in the evidence.


class Declaration(models.Model):
    """A slice put forward for certification. Only audits that nobody had rated by then count for it."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    slice = models.JSONField()
    by_confidence = models.BooleanField(default=False, help_text="Certify the loosest threshold of the grid.")
    after_audit = models.BigIntegerField()
    declared_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    declared_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "slice", "by_confidence"], condition=Q(retired_at=None), name="declared_once"
            )
        ]

    @property
    def is_default(self) -> bool:
        return not self.slice and not self.by_confidence


class Certificate(models.Model):
    """Evidence that one judge, under one set of rules, errs under a limit in a slice."""

    ATTESTED_FIELDS = ("judge_id", "basis", "slice", "error_limit", "confidence", "errors", "audits", "expires_at")

    class Ending(models.TextChoices):
        RENEWED = "renewed", "Renewed from fresh audits"
        WIDENED = "widened", "A wider step took its place"
        OVERTURNS = "overturns", "The overturn monitor raised its alarm"
        FAILING = "failing", "Fresh audits showed the slice failing"
        BASIS_CHANGED = "basis_changed", "The judge, the rules or the panel changed, or auto-pass was suspended"
        TARGET_RAISED = "target_raised", "The policy now asks for more"
        RETIRED = "retired", "An owner retired the slice"
        RETESTED = "retested", "Its audits were tested again at an upgrade"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    declaration = models.ForeignKey(Declaration, models.PROTECT, related_name="certificates")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    basis = models.TextField()
    slice = models.JSONField(help_text="The declared one, with the verdict and the confidence that were certified.")
    left_out = models.JSONField(default=list, db_default=[], help_text="Closed slices whose audits did not count.")
    error_limit = models.FloatField()
    confidence = models.FloatField()
    slices_tested = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    audits = models.PositiveIntegerField()
    after_audit = models.BigIntegerField()
    through_audit = models.BigIntegerField()
    grounds = models.JSONField(null=True, help_text="What it passed the gate on.")
    watched_after = models.BigIntegerField(help_text="Where the overturn monitor starts; a renewal keeps it.")
    issued_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    added_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    added_at = models.DateTimeField(null=True)
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    scope_entry = models.OneToOneField(ScopeEntry, models.PROTECT, null=True, related_name="+")
    ended_at = models.DateTimeField(null=True)
    ending = models.TextField(choices=Ending, default="")
    spent_through = models.BigIntegerField(help_text="The next certificate needs audits after this one.")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~Q(signed_by=F("added_by")), name="certificate_signers_differ"),
            models.CheckConstraint(
                condition=Q(scope_entry=None)
                | ~Q(slice__contains={"impact": "high"})
                | Q(added_by__isnull=False, signed_by__isnull=False),
                name="high_impact_is_signed",
            ),
        ]
        triggers = [
            pgtrigger.Protect(name="kept", operation=pgtrigger.Delete),
            pgtrigger.ReadOnly(
                name="evidence_fixed",
                fields=["judge", "basis", "slice", "error_limit", "confidence", "errors", "audits", "expires_at"],
            ),
        ]

    @property
    def verdict(self) -> str | None:
        return self.slice.get("verdict")

    @property
    def ladder_id(self) -> int | None:
        return read_step(self.slice["step"])[0] if "step" in self.slice else None

    @property
    def is_high_impact(self) -> bool:
        return self.slice.get("impact") == "high"

    @property
    def in_force(self) -> bool:
        return self.ended_at is None and self.expires_at > timezone.now()

    @property
    def is_renewable(self) -> bool:
        life: timedelta = self.expires_at - self.issued_at
        return timezone.now() >= self.expires_at - life / 3

    @property
    def state(self) -> str:
        if self.ended_at:
            return "renewed" if self.ending in (self.Ending.RENEWED, self.Ending.WIDENED) else "withdrawn"
        if not self.in_force:
            return "expired"
        return "in_scope" if self.scope_entry_id else "awaiting_signature" if self.added_at else "certified"


class ClosedSlice(models.Model):
    """Evidence that a judge errs over the limit in a slice. Only a certificate opens it again, to any judge."""

    LOGGED_AS = "block"  # The log's `subject_type` is part of the API.

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    scope_entry = models.OneToOneField(ScopeEntry, models.PROTECT, related_name="+")
    error_limit = models.FloatField()
    errors = models.PositiveIntegerField()
    audits = models.PositiveIntegerField()
    of_failures = models.BooleanField(
        default=False, db_default=False, help_text="`audits` counts only the cases that people failed."
    )
    in_a_step = models.BooleanField(default=False, db_default=False, help_text="Even its safest verdicts failed.")
    through_audit = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = [append_only()]

    @property
    def finding(self) -> str:
        if self.of_failures:
            return f"let through {self.errors:,} of the {self.audits:,} audited cases that people failed"
        return f"was wrong in {self.errors:,} of {self.audits:,} blind audits"


class Unrecalled(models.Model):
    """A closed slice whose approvals are yet to be selected for recall, and whose owners are yet to be told."""

    closing = models.OneToOneField(ClosedSlice, models.PROTECT, primary_key=True, related_name="+")
    since = models.DateTimeField(null=True)
    finding = models.TextField()


class Summary(models.Model):
    """The figures behind the overview, stored so that the page costs the same at any size."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    figures = models.JSONField(null=True)
    weekly = models.JSONField(default=list, help_text="For the audit plan: cases a week, by their traits.")
    last_event = models.BigIntegerField(default=0, help_text="The workspace's newest event when they were computed.")
    refreshed_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0, help_text="How long they took.")


# The evidence as it was last counted. All of it can be made again from the cases, by deleting the totals.


class Changed(models.Model):
    """Cases that are yet to be counted again."""

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, db_constraint=False, related_name="+")
    first_case = models.BigIntegerField()
    last_case = models.BigIntegerField()


class BlockCount(models.Model):
    """The cells and the audits of a block of adjacent case ids."""

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    block = models.BigIntegerField()
    groups = models.TextField()
    earliest = models.DateTimeField(null=True)
    audits = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "block"], name="block_counted_once")]


class Total(models.Model):
    """The sum of a workspace's blocks."""

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    version = models.TextField(default="", help_text="A digest of what was counted, and how.")
    groups = models.TextField(default="{}")
    untested = models.BooleanField(default=False, help_text="It has moved since the slices were last tested on it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_total")]
