"""Cases as the journal names them."""

from collections.abc import Iterable

from django.db.models import QuerySet

from judgegov.base.db import any_of
from judgegov.base.journal import Entry, JournalEntry
from review.cases.models import Case


def entry_for(case: Case) -> JournalEntry:
    return JournalEntry(case=case.pk, received_at=case.received_at)


def entries_for(cases: QuerySet[Case]) -> frozenset[JournalEntry]:
    return frozenset(JournalEntry(case=pk, received_at=at) for pk, at in cases.values_list("id", "received_at"))


def cases_among(entries: Iterable[Entry]) -> QuerySet[Case]:
    """The cases that they name."""
    named = {entry for entry in entries if isinstance(entry, JournalEntry)}
    cases = Case.objects.filter(any_of("id", (entry.case for entry in named)))
    return Case.objects.filter(any_of("id", (entry.case for entry in entries_for(cases) & named)))
