from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import QuerySet

from judgegov.access.models import User, Workspace


def members_of(workspace: Workspace) -> QuerySet[Any]:
    """Users, each with their `roles` in the workspace."""
    roles = ArrayAgg("membership__permission__codename", order_by="membership__permission__codename")
    return User.objects.filter(membership__content_object=workspace).annotate(roles=roles).order_by("username")
