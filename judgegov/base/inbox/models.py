from django.db import models
from django.utils import timezone

from judgegov.base.access.models import User, Workspace


class Notice(models.Model):
    """Something that people should know. Its text names no case content."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    kind = models.TextField()
    key = models.TextField(help_text="The same kind and key is announced once.")
    text = models.TextField()
    path = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "kind", "key"], name="notice_once")]


class Delivery(models.Model):
    notice = models.ForeignKey(Notice, models.CASCADE, related_name="deliveries")
    user = models.ForeignKey(User, models.PROTECT, related_name="deliveries")
    read_at = models.DateTimeField(null=True)
    emailed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["notice", "user"], name="delivery_once")]
        indexes = [models.Index(fields=["user"], condition=models.Q(read_at=None), name="delivery_unread")]
