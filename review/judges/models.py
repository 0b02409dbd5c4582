from collections.abc import Collection
from functools import cached_property
from typing import Self

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of, append_only
from review.cases.models import UNCHECKED, Case, Erasable
from review.criteria.models import CriteriaVersion
from review.criteria.table import Table
from review.judges.marks import PassMark


class JudgeQuerySet(models.QuerySet["Judge"]):
    def live(self) -> "Judge | None":
        return self.filter(state__mode=JudgeState.Mode.LIVE).first()

    def called(self) -> Self:
        return self.filter(kind=Judge.CALLED)

    def composite(self) -> Self:
        return self.exclude(kind__in=[Judge.RECORDED, Judge.CALLED])

    def built_on(self, judge_ids: Collection[int]) -> list["Judge"]:
        """The judges that are made of these, however indirectly. Each comes after its parts."""
        found: dict[int, Judge] = {}
        while judge_ids:
            wholes = self.filter(parts__overlap=list(judge_ids)).select_related("state", "criteria").in_bulk()
            found, judge_ids = found | wholes, wholes.keys()
        return [found[pk] for pk in sorted(found)]


class LearnedPrompt(models.Model):
    """Instructions that a model wrote from cases. They may quote those cases, so erasing one of them empties it."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    text = models.TextField()
    case_ids = ArrayField(models.BigIntegerField())


class Judge(models.Model):
    """One immutable configuration. Any change is a new judge.

    Its verdicts are recorded by a pipeline, or come from calls, or are made of other judges' (see `kinds`).
    """

    RECORDED, CALLED, TEAM, CASCADE = "recorded", "called", "team", "cascade"

    ATTESTED_FIELDS = (
        *("name", "provider", "base_url", "external", "model", "lineage"),
        *("prompt", "settings", "both_orders", "repeats", "criteria_id"),
    )

    class Provider(models.TextChoices):
        RECORDED = "recorded"
        OPENAI = "openai", "OpenAI-compatible"
        ANTHROPIC = "anthropic"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="judges", db_index=False)
    name = models.TextField()
    kind = models.TextField(default=RECORDED, db_default=RECORDED)
    parts = ArrayField(models.BigIntegerField(), default=list, db_default=[], help_text="The judges it is made of.")
    provider = models.TextField(choices=Provider, default=Provider.RECORDED)
    base_url = models.TextField(default="")
    key_variable = models.TextField(default="", help_text="The name of the environment variable that holds the key.")
    external = models.BooleanField(default=False, help_text="Text sent to it leaves the organisation.")
    model = models.TextField(default="")
    lineage = models.TextField(default="", help_text="Empty: looked up from the model's name.")
    prompt = models.TextField(default="")
    settings = models.JSONField(default=dict)
    both_orders = models.BooleanField(default=True)
    repeats = models.PositiveSmallIntegerField(default=1, help_text="Calls in each order.")
    criteria = models.ForeignKey(CriteriaVersion, models.PROTECT)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    learned = models.ForeignKey(
        LearnedPrompt, models.PROTECT, null=True, related_name="judges", help_text="`prompt` is then their digest."
    )
    shaped_by = ArrayField(
        models.BigIntegerField(), default=list, db_default=[], help_text="Cases that it, or an ancestor, was tuned on."
    )
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = JudgeQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="judge_name_once")]
        triggers = [append_only()]

    def __str__(self) -> str:
        return self.name

    @property
    def is_recorded(self) -> bool:
        """Whether judgegov has no way to ask it anything."""
        return all(each.provider == self.Provider.RECORDED for each in self.sources)

    @property
    def sees_images(self) -> bool:
        """Such a judge is called with all of a case or not at all. What a recorded one was shown, nobody here knows."""
        return all(
            each.provider != self.Provider.RECORDED and each.settings.get("sees_images") for each in self.sources
        )

    @property
    def instructions(self) -> str:
        return self.learned.text if self.learned else self.prompt

    @property
    def has_lost_instructions(self) -> bool:
        return self.learned is not None and not self.learned.text

    @cached_property
    def part_judges(self) -> list["Judge"]:
        return _judges(self.parts) if self.parts else []

    @property
    def sources(self) -> list["Judge"]:
        """The recorded and called judges that its verdicts come from. Such a judge is its own source."""
        if not self.parts:
            return [self]
        return list(dict.fromkeys(source for part in self.part_judges for source in part.sources))

    @property
    def speaker(self) -> "Judge":
        """Whose definition and words stand for this judge's: its source, if it has only one."""
        sources = self.sources
        return sources[0] if len(sources) == 1 else self

    @cached_property
    def members(self) -> dict[str, "Judge"]:
        """A team's judges by criterion, in the order of its table. Any other judge has none."""
        if self.kind != self.TEAM:
            return {}
        ids, judges = self.settings["members"], {each.pk: each for each in self.part_judges}
        return {key: judges[ids[key]] for key in self.criteria.table.by_key if key in ids}

    @cached_property
    def stages(self) -> list["Judge"]:
        """A cascade's judges, in the order of asking. Any other judge has none."""
        return sorted(self.part_judges, key=lambda each: self.parts.index(each.pk)) if self.kind == self.CASCADE else []

    @property
    def sure_from(self) -> dict[str, float]:
        """By verdict, the confidence under which a cascade's verdict is only its best guess."""
        return self.settings["sure_from"] if self.kind == self.CASCADE else {}

    @property
    def colleagues(self) -> list["Judge"]:
        """A team's or a cascade's judges. It has no model or prompt of its own."""
        return list(self.members.values()) or self.stages

    @property
    def voices(self) -> list["Judge"]:
        """Those to ask and to wait for: its sources, but a cascade as a whole, since it may not need all of them."""
        return [self] if self.kind == self.CASCADE else self.sources

    @property
    def line(self) -> list[int]:
        """Its id, after those of the teams that it continues: their evidence and their decisions are its own."""
        return [*self.settings.get("continues", ()), self.pk]

    @property
    def criterion(self) -> str:
        """The one that it answers for. Empty for a judge of the whole case."""
        return self.state.criterion if self.pk else ""

    @property
    def is_live(self) -> bool:
        """By itself, or in the live team."""
        return self.state.mode in (JudgeState.Mode.LIVE, JudgeState.Mode.MEMBER)

    @property
    def whole_table(self) -> Table:
        """A recorded judge may be assigned a criterion that is newer than itself."""
        return ((self.criterion and self.state.criteria) or self.criteria).table

    @cached_property
    def table(self) -> Table:
        """What it is asked about, and what its scores are read by."""
        return self.whole_table.only(self.criterion) if self.criterion else self.criteria.table

    @cached_property
    def pass_mark(self) -> PassMark:
        return PassMark(**self.state.pass_mark) if self.pk else PassMark()

    @property
    def required_repeats(self) -> int:
        """The verdicts in each order that must agree before its vote counts."""
        return max(self.repeats, self.state.min_repeats)


@composed_once
def _judges(ids: Collection[int]) -> models.QuerySet[Judge]:
    return Judge.objects.filter(any_of("id", ids)).select_related("state", "criteria").order_by("id")


class JudgeState(models.Model):
    """What may change about a judge without making it another."""

    class Mode(models.TextChoices):
        LIVE = "live"
        MEMBER = "member", "In the live team"
        PANEL = "panel"
        SHADOW = "shadow"
        RETIRED = "retired"

    judge = models.OneToOneField(Judge, models.PROTECT, primary_key=True, related_name="state")
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    mode = models.TextField(choices=Mode, default=Mode.SHADOW)
    # These three are set only while no verdict that it has given would change by them.
    criterion = models.TextField(default="", db_default="", help_text="Empty: it judges the whole case.")
    criteria = models.ForeignKey(CriteriaVersion, models.PROTECT, null=True, related_name="+", help_text="With it.")
    pass_mark = models.JSONField(default=dict, db_default={})
    pinned_model = models.TextField(default="", help_text="The first served model seen.")
    fingerprint = models.TextField(default="", help_text="The last one seen.")
    fingerprint_changed_at = models.DateTimeField(null=True)
    panel_changed_at = models.DateTimeField(null=True, help_text="When it last joined or left the panel.")
    min_repeats = models.PositiveSmallIntegerField(default=1, help_text="Raised once it is found to be noisy.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], condition=Q(mode="live"), name="one_live_judge")]


class Run(models.Model):
    """Fresh judgments for a test (a canary, an audit). They never take part in routing."""

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="runs")
    purpose = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)


class Judgment(models.Model):
    """One call of a judge on a case in one order. Verdicts and scores are mapped back: `a` is answer A."""

    # It has no verdict only because nobody has said what its score means. Nothing else about a judgment ever changes.
    UNREAD = ("incomplete", "unmarked")

    case = models.ForeignKey(Case, models.PROTECT, related_name="judgments", db_index=False)
    judge = models.ForeignKey(Judge, models.DO_NOTHING, **UNCHECKED)
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, **UNCHECKED)
    order = models.TextField(default="ab")
    repeat = models.PositiveSmallIntegerField(default=0)
    verdict = models.TextField(null=True)  # noqa: DJ001
    failure = models.TextField(default="", help_text="Why there is no verdict, as one word: error, incomplete...")
    scores_a = models.JSONField(null=True, help_text="Of the answer, or of answer A.")
    scores_b = models.JSONField(null=True)
    score = models.FloatField(null=True, help_text="On the judge's own scale.")
    category = models.TextField(default="", db_default="", help_text="A score that is a word.")
    said_fail = models.BooleanField(default=False, db_default=False, help_text="In so many words, whatever it scored.")
    criteria = ArrayField(models.TextField(), default=list)
    failed_critical = ArrayField(models.TextField(), default=list, help_text="In a pair, by the winner.")
    confidence = models.FloatField(null=True)
    evidence_found = models.BooleanField(null=True, help_text="Empty when it quoted nothing.")
    served_model = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(verdict__isnull=False, failure="") | Q(verdict=None) & ~Q(failure=""),
                name="judgment_has_verdict_or_failure",
            )
        ]
        indexes = [
            models.Index(fields=["case", "judge"], name="judgment_by_case"),
            models.Index(fields=["judge"], name="judgment_by_judge"),
            models.Index(fields=["run"], condition=Q(run__isnull=False), name="judgment_by_run"),
            models.Index(fields=["judge"], condition=Q(scores_a__isnull=False), name="judgment_with_scores"),
            models.Index(fields=["judge"], condition=Q(failure__in=["incomplete", "unmarked"]), name="judgment_unread"),
        ]
        triggers = [
            append_only(~pgtrigger.Q(old__failure__in=["incomplete", "unmarked"])),
            pgtrigger.Protect(name="kept", operation=pgtrigger.Delete),
        ]


class JudgmentText(Erasable):
    judgment = models.OneToOneField(Judgment, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    reason = models.TextField(default="")
    evidence = models.JSONField(default=list)
    claims = models.JSONField(default=list)
    error = models.TextField(default="")
