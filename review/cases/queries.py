import re
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import MD5, Cast

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of, giving_way
from judgegov.base.errors import NotFound
from review.cases.models import Case, CaseText
from review.cases.records import content_id

ERASED_ID = "erased-"
TRACE_ID = re.compile("[0-9a-f]{32}")


def find_case(workspace: Workspace, external_id: str) -> Case:
    if case := Case.objects.filter(workspace=workspace, external_id=external_id).first():
        return case
    raise NotFound(f"There is no case “{external_id}”.")


def lock_cases(case_ids: Iterable[int]) -> None:
    """Whatever changes a case's reviews or decision takes this first: cases, then authority, reviews and seats."""
    ids = list(case_ids)
    if len(ids) > 1:
        giving_way(lambda: _lock(ids))
    else:
        _lock(ids)


@composed_once
def _lock(case_ids: Iterable[int]) -> QuerySet[Any]:
    return Case.objects.filter(any_of("id", case_ids)).order_by("id").select_for_update(no_key=True).values_list("id")


def replaced_among(workspace: Workspace, ids: Iterable[str]) -> set[str]:
    """Those that erasure has replaced."""
    if not workspace.erased_ids.exists():
        return set()
    names = {content_id(name): name for name in ids}
    return {names[digest] for digest in workspace.erased_ids.filter(digest__in=names).values_list("digest", flat=True)}


@composed_once
def _any_replaced(workspace_id: int) -> QuerySet[Any]:
    erased = Case.objects.filter(workspace=workspace_id, erased_at__isnull=False)
    return erased.filter(external_id__startswith=ERASED_ID).values_list("id")[:1]


def erased_under_another_id(workspace: Workspace, text_digests: Mapping[str, str]) -> set[str]:
    """The ids among these records, given with the digests of their text, that erasure has replaced."""
    if not text_digests or not _any_replaced(workspace.pk):
        return set()
    # Up to release 0.2 the replacement was made of the id and the text, and is all that is left of the id.
    before = {ERASED_ID + content_id(name, digest): name for name, digest in text_digests.items()}
    erased = Case.objects.filter(workspace=workspace, erased_at__isnull=False, external_id__in=before)
    return {before[name] for name in erased.values_list("external_id", flat=True)} | replaced_among(
        workspace, text_digests
    )


def part_digests(case_ids: Iterable[int], *parts: str) -> dict[int, tuple[str | None, ...]]:
    """For finding cases that share these parts, without loading their text. Erased cases are left out."""
    digests = [MD5(Cast(part, TextField())) for part in parts]
    rows = CaseText.stored.filter(any_of("case_id", case_ids)).values_list("case_id", *digests)
    return {row[0]: row[1:] for row in rows}
