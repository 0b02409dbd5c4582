from collections.abc import Mapping
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import connection, models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict
from judgegov.base.jobs.models import Job

UNFINISHED = ("draft", "running")
_HOLDS_FILES = Q(state="draft") | Q(state="running", result__isnull=True)
NO_OUTCOME: dict[str, Any] = {"problems": [], "problem_count": 0, "notes": [], "result": None}


class UploadQuerySet(models.QuerySet["Upload"]):
    def discard(self, actor: Actor, cause: str) -> int:
        """Ends the unfinished ones, and deletes their files."""
        unfinished = list(self.filter(_HOLDS_FILES).order_by("pk").select_for_update(no_key=True))
        for upload in unfinished:
            StoredFile.objects.filter(upload=upload).delete()
            upload.change(state=Upload.State.DISCARDED, choices={}, **NO_OUTCOME)
            record(actor, "upload.discarded", upload.workspace_id, upload, cause=cause)
        return len(unfinished)

    def forget_file_names(self) -> None:
        """A file may be named for a person, and the notes on an import quote its name and its header."""
        self.exclude(_HOLDS_FILES).exclude(name="").update(name="", notes=[])


class Upload(models.Model):
    """One import of one or more files. Whatever it holds of their content goes when it ends."""

    class State(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        IMPORTED = "imported"
        DISCARDED = "discarded"

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    created_by = models.ForeignKey(User, models.PROTECT)
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="upload", help_text="Its last run.")
    created_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(default=timezone.now)
    state = models.TextField(choices=State, default=State.DRAFT)
    name = models.TextField(help_text="Of its files.")
    size = models.BigIntegerField()
    choices = models.JSONField(default=dict)
    dry_run = models.BooleanField(default=False)
    problems = models.JSONField(default=list, help_text="Of the last run: location, field and message.")
    problem_count = models.PositiveIntegerField(default=0)
    notes = ArrayField(models.TextField(), default=list)
    result = models.JSONField(null=True, help_text="The counts of the last run that found no problem.")

    objects = UploadQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["touched_at"], condition=Q(state__in=UNFINISHED), name="upload_unfinished")]

    @property
    def is_busy(self) -> bool:
        return self.state == self.State.RUNNING

    def still_ours(self) -> UploadQuerySet:
        """Itself, unless it was discarded."""
        return Upload.objects.filter(pk=self.pk, state=self.State.RUNNING, job=self.job_id)

    @property
    def is_routing(self) -> bool:
        """Its cases are stored. It counts as imported once they are routed too."""
        return self.state == self.State.RUNNING and self.result is not None

    def mark_stored(self, actor: Actor, result: dict[str, Any], notes: list[str]) -> None:
        """Call in the import's own transaction, so that the files go exactly when their cases are stored."""
        if not self.still_ours().update(result=result, notes=notes, choices={}, touched_at=timezone.now()):
            raise Conflict("This upload was discarded.")
        self.files.all().delete()
        record(actor, "upload.imported", self.workspace, self, cases=result["new_cases"])

    def change(self, **fields: Any) -> None:
        for name, value in {**fields, "touched_at": timezone.now()}.items():
            setattr(self, name, value)
        self.save(update_fields=[*fields, "touched_at"])


class StoredFile(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    name = models.TextField()
    size = models.BigIntegerField()


class Chunk(models.Model):
    """A piece of a file, so that any host's worker can read it without holding it whole."""

    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="chunk_once")]


class RememberedMapping(models.Model):
    """How a file with these columns was last imported. It keeps no names, since a header may be case text."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    columns_digest = models.TextField()
    targets = ArrayField(models.TextField(), help_text="In the order of the sorted column names.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "columns_digest"], name="one_mapping")]


class EarlyScore(models.Model):
    """Judgments, labels or metadata for a case that has yet to come."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="early_scores", db_index=False)
    external_id = models.TextField(db_collation="C")
    added = models.JSONField()
    digest = models.TextField()
    size = models.PositiveIntegerField()
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "external_id", "digest"], name="early_score_once")]


class Arrival(models.TextChoices):
    """What became of something that a running app sent."""

    CASE = "case", "Traces that became a case"
    PARTIAL = "partial", "Traces that did not arrive whole"
    NOT_KEPT = "not_kept", "Traces outside the share that is kept"
    NO_MODEL_CALL = "no_model_call", "Traces without a model call"
    NO_TEXT = "no_text", "Traces without message text"
    NO_ANSWER = "no_answer", "Traces in which the model gave no answer"
    UNREADABLE = "unreadable", "Traces that could not be read"
    TOO_LARGE = "too_large", "Traces over the size limit"
    ID_TAKEN = "id_taken", "Traces whose case was sent another way, or erased"
    BAD_SPAN = "bad_span", "Spans without a valid id"
    UNCLEAR_SCORE = "unclear_score", "Scores whose meaning is unclear"
    STEP_SCORE = "step_score", "Passes for one step of a trace"
    NO_CASE = "no_case", "Scores whose case never came"
    SCORE_NOT_KEPT = "score_not_kept", "Scores of traces that were not kept"
    DISCARDED = "discarded", "Waiting traces and scores that an admin discarded"


class TallyManager(models.Manager["Tally"]):
    def add(self, workspace: Workspace, counts: Mapping[Arrival, int]) -> None:
        now = timezone.now()
        for kind, count in sorted(counts.items()):
            if count:
                with connection.cursor() as cursor:  # The ORM's upsert can replace a value, but not add to it.
                    cursor.execute(
                        f"INSERT INTO {Tally._meta.db_table} AS t (workspace_id, day, kind, count, last_at)"
                        " VALUES (%s, %s, %s, %s, %s) ON CONFLICT (workspace_id, day, kind)"
                        " DO UPDATE SET count = t.count + excluded.count, last_at = excluded.last_at",
                        [workspace.pk, now.date(), kind.value, count, now],
                    )


class Tally(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="tallies", db_index=False)
    day = models.DateField()
    kind = models.TextField()
    count = models.BigIntegerField()
    last_at = models.DateTimeField()

    objects = TallyManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "day", "kind"], name="one_tally")]
