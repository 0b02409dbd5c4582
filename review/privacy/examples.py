"""A case in a criteria example, or in learned instructions, is also quoted in the stored prompts of other cases."""

from collections.abc import Callable, Iterable

import orjson
from django.apps import apps
from django.db.models import Value
from django.db.models.functions import Replace

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.authority.stops import forget_cases
from review.criteria.models import CaseExample
from review.criteria.queries import EXAMPLE_TEXT


def rewrite_examples(workspace: Workspace, case_ids: Iterable[int], rewrite: Callable[[str], str]) -> None:
    # By name, since calls stand above privacy: they ask it before they send anything.
    prompts = apps.get_model("calls", "CallText").stored.filter(case__workspace=workspace)
    for example in CaseExample.stored.filter(any_of("case_id", case_ids)):
        for name in EXAMPLE_TEXT:
            before = getattr(example, name)
            if before and (after := rewrite(before)) != before:
                setattr(example, name, after)
                old, new = _as_stored(before), _as_stored(after)
                prompts.filter(request__contains=old).update(request=Replace("request", Value(old), Value(new)))
        example.save(update_fields=EXAMPLE_TEXT)


def erase_learned_instructions(workspace: Workspace, case_ids: Iterable[int]) -> None:
    """Every stored prompt of their judges quotes them too."""
    if judge_ids := forget_cases(workspace, case_ids):
        apps.get_model("calls", "CallText").stored.filter(call__judge__in=judge_ids).delete()


def _as_stored(text: str) -> str:
    """Prompts quote an example with `repr`, and requests are kept as JSON."""
    return orjson.dumps(repr(text)).decode()[1:-1]
