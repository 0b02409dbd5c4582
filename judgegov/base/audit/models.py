import pgtrigger
from django.db import models
from django.utils import timezone

from judgegov.base.db import append_only


class Event(models.Model):
    """One write. It holds ids, numbers and digests but no case text, so erasure never has to touch it."""

    at = models.DateTimeField(default=timezone.now)
    # Plain numbers, not foreign keys: an event outlives whatever it is about.
    workspace_id = models.BigIntegerField(null=True)
    actor_id = models.BigIntegerField(null=True)
    channel = models.TextField()
    action = models.TextField()
    subject_type = models.TextField(default="")
    subject_id = models.BigIntegerField(null=True)
    data = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["workspace_id", "id"], name="event_by_workspace"),
            models.Index(fields=["workspace_id", "action", "id"], name="event_by_action"),
            models.Index(fields=["subject_type", "subject_id"], name="event_by_subject"),
        ]
        triggers = [
            append_only(),
            pgtrigger.Trigger(
                name="await_sealing",
                when=pgtrigger.After,
                operation=pgtrigger.Insert,
                func="INSERT INTO audit_unsealed (event_id) VALUES (NEW.id); RETURN NULL;",
            ),
        ]


class Unsealed(models.Model):
    """Events that the sealer has yet to link. Ids commit out of order, so a high-water mark would miss some."""

    event = models.OneToOneField(Event, models.DO_NOTHING, primary_key=True, db_constraint=False)


class Link(models.Model):
    """An event's place in the hash chain. `seq` has no gaps and only grows, so it also serves as a feed cursor."""

    seq = models.BigIntegerField(primary_key=True)
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False)
    digest = models.TextField()

    class Meta:
        triggers = [append_only()]
