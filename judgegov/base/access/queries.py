from datetime import datetime
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import F, QuerySet

from judgegov.base.access.models import Role, Token, User, Workspace
from judgegov.base.access.roles import Ability, people_who_can
from judgegov.base.access.tokens import working_tokens
from judgegov.base.audit.models import Event


def members_of(workspace: Workspace) -> QuerySet[Any]:
    """Users, each with their `roles` in the workspace."""
    roles = ArrayAgg("membership__permission__codename", order_by="membership__permission__codename")
    return User.objects.filter(membership__content_object=workspace).annotate(roles=roles).order_by("username")


def known_to_former_admins(workspace: Workspace) -> QuerySet[Token]:
    """Pipelines' tokens whose maker, who saw them, is no longer an admin."""
    tokens = working_tokens(workspace, *members_of(workspace)).exclude(created_by=None).exclude(created_by=F("user"))
    return tokens.exclude(created_by__in=people_who_can(Ability.ADMINISTER, workspace))


def lacked_role_since(user: User, workspace_id: int, role: Role, since: datetime) -> bool:
    changes = Event.objects.filter(workspace_id=workspace_id, action="member.roles_set", subject_id=user.pk)
    return changes.filter(at__gt=since).exclude(data__roles__contains=[role.value]).exists()
