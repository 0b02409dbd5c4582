from collections.abc import Iterable

from judgegov.access.models import Workspace
from judgegov.db import any_of
from judgegov.errors import NotFound
from review.cases.models import Case


def find_case(workspace: Workspace, external_id: str) -> Case:
    if case := Case.objects.filter(workspace=workspace, external_id=external_id).first():
        return case
    raise NotFound(f"There is no case “{external_id}”.")


def lock_cases(case_ids: Iterable[int]) -> None:
    """Whatever changes a case's reviews or decision takes this first: cases, then authority, reviews and seats."""
    list(Case.objects.filter(any_of("id", case_ids)).order_by("id").select_for_update(no_key=True).values_list("id"))
