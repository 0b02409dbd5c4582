from functools import cached_property

from django.db import models
from django.utils import timezone

from calibration.gold.models import GoldVersion
from calibration.stats.gates import Check
from calibration.stats.promotion import Gate, GateDecision
from calibration.stats.rates import Rate, rate
from calibration.stats.scoring import Figures, JudgeAnswer, Observation, score
from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only
from judgegov.base.jobs.models import Job
from review.judges.models import Judge

# The mode of a calibration against a judge that is not live. It raises and lowers nobody's authority.
COMPARED = "compared"


class Calibration(models.Model):
    """A judge, and the baseline of the day, scored on one gold version. It holds verdicts and ids but no case text."""

    ATTESTED_FIELDS = (
        "judge_id",
        "baseline_id",
        "gold_version_id",
        "evidence",
        "observed",
        "limits",
        "checks",
        "summary",
    )

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="calibrations")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="calibrations")
    mode = models.TextField(help_text="The judge's, at the time.")  # Or `COMPARED`.
    baseline = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="+")
    gold_version = models.ForeignKey(GoldVersion, models.PROTECT, related_name="calibrations")
    policy_version = models.PositiveIntegerField()
    limits = models.JSONField()
    observed = models.JSONField(help_text="A row for each case; see `observing.observe_gold`.")
    evidence = models.TextField(help_text="A digest of everything that the checks rest on.")
    checks = models.JSONField()
    summary = models.JSONField(help_text="The figures, as the command and the API give them.")
    attempt = models.PositiveIntegerField(null=True, help_text="Which candidate this is on the gold version.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = [append_only()]

    @property
    def is_candidate(self) -> bool:
        return self.mode != "live"

    @property
    def is_comparison(self) -> bool:
        return self.mode == COMPARED

    @property
    def decision(self) -> GateDecision:
        passed = self.gate.decision == GateDecision.PROMOTE
        return GateDecision.BETTER if passed and self.is_comparison else self.gate.decision

    def observations(self, of: str = "judge", *, apart: bool = False) -> list[Observation]:
        """Of the `judge` or the `baseline`: on the scored cases, or on those in low-consensus slices."""
        return [
            Observation(
                row["case"],
                row["truth"],
                tuple(JudgeAnswer(*vote) for vote in row[of]),
                row["major"],
                tuple((dimension, value) for dimension, value in row["slices"]),
                f"{of}_lost" in row,
            )
            for row in self.observed
            if row["apart"] == apart
        ]

    def lost(self, of: str = "judge") -> int:
        """How many cases an outage of the `judge` or the `baseline` has kept from being evidence."""
        return sum(f"{of}_lost" in row for row in self.observed)

    @cached_property
    def figures(self) -> Figures:
        return score(self.observations(), pairwise=self.workspace.is_pairwise)

    @cached_property
    def baseline_figures(self) -> Figures | None:
        seen = self.observations("baseline")
        return score(seen, pairwise=self.workspace.is_pairwise) if any(each.votes for each in seen) else None

    @property
    def agreement(self) -> Rate:
        """From the summary, for lists that have not read the cases."""
        return rate(*self.summary["counts"].get("agreement", (0, 0)))

    def gate_by(self, route: str) -> Gate:
        """With `beats_baseline` or `not_worse` as its middle check."""
        return Gate(
            tuple(map(Check.from_json, self.checks["thresholds"])),
            Check.from_json(self.checks[route]),
            Check.from_json(self.checks["no_more_missed_failures"]),
        )

    @cached_property
    def gate(self) -> Gate:
        return self.gate_by("beats_baseline")

    @property
    def outcome(self) -> str:
        """A candidate's decision, or the live judge's result on the thresholds."""
        return self.decision if self.is_candidate else self.gate.checks["thresholds"]


class CalibrationRequest(models.Model):
    """A calibration, from when its limits are fixed until the judges' missing calls are made."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    gold_version = models.ForeignKey(GoldVersion, models.PROTECT, related_name="+")
    policy_version = models.PositiveIntegerField()
    baseline = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="+", help_text="Empty: the live judge.")
    job = models.OneToOneField(Job, models.PROTECT, related_name="calibration_request")
    calibration = models.ForeignKey(Calibration, models.PROTECT, null=True, related_name="+")
    is_attempt = models.BooleanField(help_text="The judge was a candidate, not the live one.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
