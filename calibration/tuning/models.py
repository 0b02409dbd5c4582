from django.contrib.postgres.fields import ArrayField
from django.db import models

from calibration.gold.models import GoldVersion
from calibration.runs.models import CalibrationRequest
from judgegov.base.access.models import Workspace
from judgegov.base.jobs.models import Job
from review.cases.models import Case, Erasable
from review.judges.models import Judge, LearnedPrompt


class Improvement(models.Model):
    """A search for better instructions. It is seeded and keeps every answer, so running it again resumes it."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="improvement")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="improvements")
    parent = models.ForeignKey(Judge, models.PROTECT, related_name="improvements")
    writer = models.ForeignKey(Judge, models.PROTECT, related_name="+", help_text="Its model writes the instructions.")
    gold_version = models.ForeignKey(GoldVersion, models.PROTECT, related_name="+")
    case_ids = ArrayField(models.BigIntegerField(), help_text="Of the working half, with the rights for it.")
    name = models.TextField(help_text="Of the new judge.")
    max_calls = models.PositiveIntegerField()
    search_calls = models.PositiveIntegerField(help_text="What is left of the budget beside the held-out test.")
    cost = models.FloatField(default=0)
    tried = models.PositiveIntegerField(default=0, help_text="Instructions written so far.")
    judge = models.OneToOneField(Judge, models.PROTECT, null=True, related_name="+")
    test = models.ForeignKey(CalibrationRequest, models.PROTECT, null=True, related_name="+")


class TrialVerdict(Erasable):
    """What the judge said of a case under trial instructions. It is deleted when the search ends."""

    improvement = models.ForeignKey(Improvement, models.CASCADE, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    key = models.TextField(help_text="A digest of the instructions, and the order.")
    verdict = models.TextField(default="")
    said = models.TextField(default="")


class ProposedPrompt(models.Model):
    improvement = models.ForeignKey(Improvement, models.CASCADE, related_name="proposals")
    key = models.TextField(help_text="A digest of what the writer was shown.")
    prompt = models.ForeignKey(LearnedPrompt, models.CASCADE, null=True, related_name="+", help_text="Empty: unusable.")
