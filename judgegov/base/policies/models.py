from django.db import models
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only


class PolicyVersion(models.Model):
    ATTESTED_FIELDS = ("workspace_id", "area", "version", "values")

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    area = models.TextField()
    version = models.PositiveIntegerField()
    values = models.JSONField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "area", "version"], name="policy_version_once")]
        triggers = [append_only()]
