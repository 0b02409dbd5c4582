from datetime import datetime
from typing import Any, ClassVar

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import DEFAULT_DB_ALIAS, models
from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import check_inserts
from review.cases.content import COLUMNS, Content


class Impact(models.TextChoices):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Purpose(models.TextChoices):
    GOLD = "gold"
    EXTERNAL = "external", "External judge"
    EXPORT = "export"
    TRAINING = "training"


class Attestation(models.Model):
    """Somebody's statement that cases may be used for these purposes."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    purposes = ArrayField(models.TextField(choices=Purpose))
    basis = models.TextField()
    is_public = models.BooleanField(default=False, help_text="The data is already published; `basis` says where.")
    attested_by = models.ForeignKey(User, models.PROTECT, null=True, help_text="Empty for the command line.")
    attested_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["workspace", "expires_at"], name="attestation_by_end")]


def readable(now: datetime | RawSQL, prefix: str = "") -> Q:
    """Cases whose text may still be read. Expiry is read off the clock, so it holds before any sweep."""
    kept = Q(**{f"{prefix}retain_until": None}) | Q(**{f"{prefix}retain_until__gt": now})
    return Q(**{f"{prefix}erased_at": None}) & kept


def has_right(purpose: str, now: datetime, prefix: str = "") -> Q:
    right = f"{prefix}{Purpose(purpose).value}_right"
    in_force = Q(**{f"{right}__expires_at": None}) | Q(**{f"{right}__expires_at__gt": now})
    return Q(**{f"{right}__isnull": False}) & in_force


# Rows that are written by the million skip the foreign key check on parents that are never deleted.
UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False, "related_name": "+"}


class Case(models.Model):
    """What stays of a case after erasure: ids, categories and dates. Its text is in `CaseText`."""

    class Origin(models.TextChoices):
        TRAFFIC = "traffic"
        GOLD = "gold", "Imported as gold"
        PROBE = "probe", "Made for a check"
        SUITE = "suite", "Test in a suite"

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    external_id = models.TextField(db_collation="C")
    origin = models.TextField(choices=Origin, default=Origin.TRAFFIC)
    domain = models.TextField(default="")
    impact = models.TextField(choices=Impact, default=Impact.MEDIUM)
    hard_types = ArrayField(models.TextField(), default=list)
    model_a = models.TextField(default="", help_text="The generator of the answer, or of answer A.")
    model_b = models.TextField(default="")
    release = models.TextField(default="", help_text="The version of the sender's app.")
    length_a = models.PositiveIntegerField(default=0, help_text="Characters in the answer, or in answer A.")
    length_b = models.PositiveIntegerField(default=0)
    has_context = models.BooleanField(default=False)
    has_media = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    received_at = models.DateTimeField(default=timezone.now)
    awaits_until = models.DateTimeField(null=True, help_text="So long, routing waits for recorded judges' verdicts.")
    weight = models.FloatField(default=1, db_default=1, help_text="The traces that it stands for, if a share is kept.")
    is_partial = models.BooleanField(default=False, db_default=False, help_text="Its trace did not arrive whole.")
    failed_at_source = models.BooleanField(default=False, db_default=False, help_text="A check failed it elsewhere.")
    checked_by = ArrayField(models.TextField(), default=list, db_default=[], help_text="Judges not to overrule.")
    retain_until = models.DateTimeField(null=True)
    retention_stated = models.BooleanField(default=False, help_text="`retain_until` came with the record.")
    retention_days = models.PositiveIntegerField(
        null=True, help_text="A gold set's period, in place of the workspace's."
    )
    erased_at = models.DateTimeField(null=True)
    sealed = models.BooleanField(default=False, help_text="In a sealed gold set: no list, page or export shows it.")

    gold_right = models.ForeignKey(Attestation, models.DO_NOTHING, null=True, **UNCHECKED)
    external_right = models.ForeignKey(Attestation, models.DO_NOTHING, null=True, **UNCHECKED)
    export_right = models.ForeignKey(Attestation, models.DO_NOTHING, null=True, **UNCHECKED)
    training_right = models.ForeignKey(Attestation, models.DO_NOTHING, null=True, **UNCHECKED)
    published = models.ForeignKey(Attestation, models.DO_NOTHING, null=True, **UNCHECKED)
    withdrawn_rights = ArrayField(models.TextField(), default=list, help_text="No import grants these again.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "external_id"], name="case_id_once")]
        indexes = [
            models.Index(fields=["workspace", "id"], name="case_by_workspace"),
            models.Index(fields=["workspace", "domain", "id"], name="case_by_domain"),
            models.Index(
                fields=["retain_until"], condition=Q(retain_until__isnull=False, erased_at=None), name="case_expiring"
            ),
        ]

    def __str__(self) -> str:
        return self.external_id

    @property
    def is_readable(self) -> bool:
        return bool(_if_readable(self.pk, timezone.now()))


@composed_once
def _if_readable(case_id: int, now: datetime) -> models.QuerySet[Any, Any]:
    return Case.objects.filter(readable(now), pk=case_id).values_list("pk")


def readable_sql() -> str:
    """`readable` as a condition on `cases_case`, for the two statements that run for every rating. It takes `now`."""
    query = Case.objects.filter(readable(RawSQL("%(now)s", []))).query
    return query.get_compiler(DEFAULT_DB_ALIAS).compile(query.where)[0]


class ReadableManager(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(readable(timezone.now(), "case__"))


class Erasable(models.Model):
    """The only kind of row that may hold text from or about a case. Each has a `case`, and erasure deletes them all.

    `objects` hides the text of expired cases; `stored` is for erasure and imports. Fields named `reason`, `evidence`,
    `error`, `text` or `why` are scanned for personal data along with the case.
    """

    objects: ClassVar[ReadableManager] = ReadableManager()
    stored: ClassVar[models.Manager[Any]] = models.Manager()

    class Meta:
        abstract = True
        # The row lock waits for an erasure under way, so a late writer can't bring text back.
        triggers = [
            check_inserts(
                "not_erased",
                """SELECT 1 FROM new_rows n WHERE NOT coalesce(
                    (SELECT c.erased_at IS NULL FROM cases_case c WHERE c.id = n.case_id FOR KEY SHARE), false)""",
                "the case is erased",
            )
        ]


class CaseText(Erasable):
    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    input = models.JSONField()
    context = models.JSONField(null=True)
    answer_a = models.JSONField(help_text="The answer, or answer A.")
    answer_b = models.JSONField(null=True)
    reference = models.JSONField(null=True)
    tools = models.JSONField(null=True)
    is_conversation = models.BooleanField(default=False, help_text="The input and the answer came as one list.")
    metadata = models.JSONField(default=dict)
    digest = models.TextField(help_text="Of the input, context and answers as they came in.")

    class Meta(Erasable.Meta):
        indexes = [GinIndex(fields=["metadata"], opclasses=["jsonb_path_ops"], name="text_by_metadata")]

    @property
    def content(self) -> Content:
        return Content(*(getattr(self, name) for name in COLUMNS))
