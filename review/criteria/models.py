import hashlib
from functools import cached_property, lru_cache

import orjson
import pgtrigger
from django.db import models
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only
from review.cases.models import Case, Erasable
from review.criteria.table import Table


@lru_cache(maxsize=32)
def _table_in(document: bytes) -> Table:
    """Every rating reads a table twice."""
    return Table.model_validate(orjson.loads(document))


class CriteriaVersion(models.Model):
    """A version of a workspace's criteria table. It is a draft until published, and fixed from then on."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="criteria_versions", db_index=False)
    number = models.PositiveIntegerField()
    document = models.JSONField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)
    published_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "number"], name="criteria_number_once"),
            models.UniqueConstraint(fields=["workspace"], condition=models.Q(published_at=None), name="one_draft"),
        ]
        triggers = [append_only(pgtrigger.Q(old__published_at__isnull=False))]

    @cached_property
    def table(self) -> Table:
        return _table_in(orjson.dumps(self.document))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.table.model_dump_json().encode()).hexdigest()


class CaseExample(Erasable):
    """The text of an example that was taken from a case. Tables point here, so that erasure reaches it."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    input = models.TextField()
    context = models.TextField()
    answer = models.TextField()
    why = models.TextField()
