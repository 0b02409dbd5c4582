from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound
from review.cases.models import Case, Purpose, readable
from review.cases.suites.models import Answer, Input, Suite
from review.privacy.release import EXPIRED, Release, release

BATCH = 500


def suites_of(workspace: Workspace) -> QuerySet[Any]:
    """Each with its `size`."""
    return workspace.suites.annotate(size=Count("inputs", filter=Q(inputs__is_removed=False)))


def find_suite(workspace: Workspace, name: str) -> Any:
    if suite := suites_of(workspace).filter(name=name).first():
        return suite
    names = ", ".join(workspace.suites.order_by("name").values_list("name", flat=True)[:20])
    raise NotFound(f"There is no suite “{name}”." + (f" The suites are: {names}." if names else ""))


def inputs_of(suite: Suite, version: int | None = None) -> QuerySet[Input]:
    if version is None:
        return suite.inputs.filter(is_removed=False)
    if version > suite.version:
        raise NotFound(f"The latest version of {suite} is {suite.version}.")
    return suite.inputs.filter(any_of("id", (each.pk for each in suite.inputs.all() if each.was_in(version))))


class SentRelease(NamedTuple):
    name: str
    inputs: int
    sent_at: datetime


def releases_of(suite: Suite, most: int = 100) -> list[SentRelease]:
    """Newest first."""
    answered = Count("input", distinct=True, filter=Q(input__is_removed=False))
    rows: QuerySet[Any] = Answer.objects.filter(input__suite=suite).values_list("case__release")
    rows = rows.annotate(inputs=answered, sent_at=Max("case__received_at"), last=Max("case")).order_by("-last")
    return [SentRelease(name, inputs, sent_at) for name, inputs, sent_at, _ in rows[:most]]


def showable(case_ids: Iterable[int]) -> set[int]:
    cases = Case.objects.filter(any_of("id", case_ids), readable(timezone.now()), sealed=False)
    return set(cases.values_list("id", flat=True))


def sources_of(inputs: Sequence[Input]) -> dict[int, int]:
    """By input, the case whose text to use. It lacks the inputs whose text is gone.

    An input that came with an answer lives on in later answers. One that was added ends with its case, or each run
    would carry a customer's words past their retention.
    """
    kept = showable(each.source_id for each in inputs)
    lost = [each.pk for each in inputs if each.source_id not in kept]
    later = Answer.objects.filter(any_of("input_id", lost), readable(timezone.now(), "case__"), case__sealed=False)
    sources = dict(later.filter(input__source__suite_answer__isnull=False).values_list("input").annotate(Max("case")))
    return sources | {each.pk: each.source_id for each in inputs if each.source_id in kept}


def released(workspace: Workspace, inputs: Sequence[Input]) -> dict[int, Release]:
    """By input, its text as a program may have it."""
    sources = sources_of(inputs)
    texts = exported(workspace, sources.values())
    return {each.pk: texts[sources[each.pk]] if each.pk in sources else Release(EXPIRED) for each in inputs}


def exported(workspace: Workspace, case_ids: Collection[int]) -> dict[int, Release]:
    ids, found = list(showable(case_ids)), dict.fromkeys(case_ids, Release(EXPIRED))
    for start in range(0, len(ids), BATCH):
        found |= release(workspace, ids[start : start + BATCH], Purpose.EXPORT)
    return found
