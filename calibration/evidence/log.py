"""Searching a workspace's audit events."""

from typing import Any

import django_filters
from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from judgegov.base.access.models import User, Workspace
from judgegov.base.audit.models import Event


def events_of(workspace: Workspace) -> QuerySet[Any]:
    """Newest first, each with its `actor`'s name and its `seq` in the chain, which is None until it is sealed."""
    actor = Subquery(User.objects.filter(pk=OuterRef("actor_id")).values("username"))
    return Event.objects.filter(workspace_id=workspace.pk).annotate(actor=actor, seq=F("link__seq")).order_by("-id")


class EventFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(method="search", label="Action or subject", max_length=200)
    actor = django_filters.CharFilter(method="by_user", label="Username", max_length=200)
    since = django_filters.DateFilter("at", "date__gte", label="From")
    until = django_filters.DateFilter("at", "date__lte", label="To")

    def search(self, events: QuerySet[Event], _name: str, words: str) -> QuerySet[Event]:
        """Every word must be part of the action or the subject's type, or be the subject's id."""
        for word in words.split():
            named = Q(action__icontains=word) | Q(subject_type__icontains=word)
            events = events.filter(named | Q(subject_id=int(word)) if word.isdecimal() else named)
        return events

    def by_user(self, events: QuerySet[Event], _name: str, username: str) -> QuerySet[Event]:
        return events.filter(actor_id__in=User.objects.filter(username__iexact=username).values("pk"))
