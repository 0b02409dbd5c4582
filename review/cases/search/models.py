from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q

from judgegov.base.access.models import Workspace
from review.cases.models import UNCHECKED, Case, Erasable


class SearchEntry(Erasable):
    """A case's words. A worker fills them in afterwards, because parsing costs more than the rest of an import."""

    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="search")
    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, **UNCHECKED)
    words = SearchVectorField(null=True)

    class Meta(Erasable.Meta):
        indexes = [
            GinIndex(fields=["words"], condition=Q(words__isnull=False), name="search_words"),
            models.Index(fields=["workspace", "case"], condition=Q(words=None), name="search_unindexed"),
        ]
