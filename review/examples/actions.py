"""Turn a resolved case into a borderline example."""

from typing import Annotated, Literal

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused
from review.cases.content import plain
from review.cases.models import Case, Purpose
from review.cases.queries import lock_cases
from review.criteria.actions import Criteria, edit_draft, position_of
from review.criteria.models import CaseExample, CriteriaVersion
from review.criteria.table import MAX_TEXT, Text
from review.privacy.release import Release, release, remedy


class ExampleFromCase(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    criterion: str
    score: float
    why: Annotated[Text, Field(min_length=1)]
    side: Literal["a", "b"] = Field("a", description="Which answer of a pair.")
    input: Text | None = Field(None, description="An excerpt to use instead of the whole; likewise the next two.")
    context: Text | None = None
    answer: Text | None = None


def cleared_for_example(actor: Actor, case: Case) -> Release:
    """An example is a lasting reference shown to raters and judges, so it needs what a gold case needs."""
    require(actor, Ability.MANAGE, case.workspace)
    cleared = release(case.workspace, [case.pk], Purpose.GOLD)[case.pk]
    if not cleared.allowed:
        raise Refused(f"This case can't become an example. {remedy(cleared.cause, Purpose.GOLD)}")
    if case.sealed:
        raise Refused("This case is in a sealed gold set, so no judge may be shown it.")
    if not case.reviews.settled().exists():
        raise Refused("Only a case that people have resolved, and that is not under review, can become an example.")
    return cleared


def example_text(cleared: Release, side: str) -> dict[str, str]:
    case = cleared.content
    if (answer := getattr(case, f"answer_{side}")) is None:
        raise Refused("This case has only one answer.", field="side")
    return {"input": plain(case.input), "context": plain(case.context), "answer": plain(answer)}


@transaction.atomic
def add_case_example(*, actor: Actor, case: Case, example: ExampleFromCase) -> CriteriaVersion:
    """Adds it to the draft."""
    lock_cases([case.pk])
    cleared = cleared_for_example(actor, case)
    text = example_text(cleared, example.side)
    text |= cleared.redact(example.model_dump(include={"why", *text}, exclude_none=True))
    for name, part in text.items():
        if len(part) > MAX_TEXT:
            raise Refused(f"The {name} is over {MAX_TEXT:,} characters. Give an excerpt.", field=name)
    row = CaseExample.stored.create(case=case, **text)

    def change(criteria: Criteria) -> Criteria:
        pointer = {"kind": "borderline", "score": example.score, "case_example": row.pk}
        criteria[position_of(criteria, example.criterion)]["examples"].append(pointer)
        return criteria

    draft = edit_draft(actor=actor, workspace=case.workspace, change=change)
    record(actor, "criteria.example_taken", case.workspace, case, example=row.pk)
    return draft
