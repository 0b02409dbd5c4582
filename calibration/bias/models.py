from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from calibration.gold.models import GoldVersion
from judgegov.base.access.models import User
from judgegov.base.jobs.models import Job
from review.calls.models import Variant
from review.cases.models import UNCHECKED, Case, Erasable
from review.judges.models import Judge, Judgment, Run


class BiasAudit(models.Model):
    """One test of a judge on a fixed list of cases. Its report holds ids and numbers, and no text of a case."""

    class Kind(models.TextChoices):
        POSITION = "position"
        LENGTH = "length"
        STYLE = "style", "Style and self-preference"
        LINEAGE = "lineage", "Model family"
        REASONS = "reasons"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="bias_audits")
    kind = models.TextField(choices=Kind)
    gold_version = models.ForeignKey(GoldVersion, models.PROTECT, null=True, help_text="Empty for traffic.")
    case_ids = ArrayField(models.BigIntegerField())
    second_judge = models.ForeignKey(
        Judge, models.PROTECT, null=True, related_name="+", help_text="It shortens answers, or judges the hold-out."
    )
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    job = models.OneToOneField(Job, models.PROTECT, related_name="bias_audit")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    finding = models.TextField(default="")
    conclusion = models.TextField(default="")
    report = models.JSONField(null=True)

    @property
    def finished_at(self) -> datetime | None:
        return self.job.finished_at

    @property
    def source(self) -> str:
        return str(self.gold_version or "traffic")


class Rewrite(models.Model):
    """Two forms of one answer: with the trait under test, and without. It counts only if they say the same."""

    class State(models.TextChoices):
        DRAFTING = "drafting", "Being shortened"
        UNCONFIRMED = "unconfirmed", "Waits for a person"
        SAME_CONTENT = "same_content"
        CHANGED = "changed", "Content changed"
        FAILED = "failed", "Not shortened"

    audit = models.ForeignKey(BiasAudit, models.PROTECT, related_name="rewrites", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    contrast = models.TextField(help_text="length, list or markdown.")
    side = models.TextField()
    with_trait = models.ForeignKey(Variant, models.DO_NOTHING, **UNCHECKED)
    without_trait = models.ForeignKey(Variant, models.DO_NOTHING, null=True, **UNCHECKED)
    state = models.TextField(choices=State)
    cause = models.TextField(default="", help_text="Why it does not count.")
    checked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["audit", "case", "contrast"], name="one_rewrite_a_contrast")]


class ReferenceAnswer(Erasable):
    """The reference answer that a shortened answer is checked against."""

    rewrite = models.OneToOneField(Rewrite, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    answer = models.TextField()


class ReasonMark(models.Model):
    """A person's word on whether a judgment's reason is right."""

    judgment = models.ForeignKey(Judgment, models.PROTECT, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    is_right = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judgment", "user"], name="one_mark_a_person")]
