"""What differs between two criteria tables."""

from typing import Literal

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, Channel, can
from judgegov.base.composed import composed_once
from judgegov.base.errors import NotFound
from review.cases.models import Purpose, has_right
from review.criteria.models import CaseExample, CriteriaVersion
from review.criteria.table import Criterion, Example, Table

EXAMPLE_TEXT = ("input", "context", "answer", "why")


def published_versions(workspace: Workspace) -> QuerySet[CriteriaVersion]:
    """Newest first."""
    return CriteriaVersion.objects.filter(workspace=workspace).exclude(published_at=None).order_by("-number")


@composed_once
def _newest(workspace_id: int) -> QuerySet[CriteriaVersion]:
    return CriteriaVersion.objects.filter(workspace=workspace_id, published_at__isnull=False).order_by("-number")[:1]


def current_criteria(workspace: Workspace) -> CriteriaVersion:
    """The newest published version, which new reviews and new judges use."""
    return _newest(workspace.pk)[0]


def current_draft(workspace: Workspace) -> CriteriaVersion | None:
    return CriteriaVersion.objects.filter(workspace=workspace, published_at=None).first()


def find_version(workspace: Workspace, number: int) -> CriteriaVersion:
    if version := published_versions(workspace).filter(number=number).first():
        return version
    raise NotFound(f"There is no version {number} of the criteria.")


def case_example_ids(table: Table) -> set[int]:
    return {each.case_example for criterion in table.criteria for each in criterion.examples if each.case_example}


def table_with_examples(version: CriteriaVersion, *, for_case: int | None = None, external: bool = False) -> Table:
    """The table as a rater or a judge reads it, with the text of the examples that were taken from cases.

    Such an example is left out once its case is erased, expired, sealed or without the right; and from `for_case`,
    the case being rated, whose answer it would give away.
    """
    table = version.table
    if not (wanted := case_example_ids(table)):
        return table
    rows = CaseExample.objects.filter(pk__in=wanted, case__workspace=version.workspace_id, case__sealed=False)
    rows = rows.exclude(case_id=for_case)
    for purpose in (Purpose.GOLD, Purpose.EXTERNAL) if external else (Purpose.GOLD,):
        rows = rows.filter(has_right(purpose, timezone.now(), "case__"))
    texts = {row.pop("id"): row for row in rows.values("id", *EXAMPLE_TEXT)}
    criteria = []
    for criterion in table.criteria:
        examples = tuple(
            each.model_copy(update=texts[each.case_example]) if each.case_example else each
            for each in criterion.examples
            if each.case_example is None or each.case_example in texts
        )
        criteria.append(criterion.model_copy(update={"examples": examples}))
    return Table(criteria=tuple(criteria))


def table_shown_to(actor: Actor, workspace: Workspace, version: CriteriaVersion) -> Table:
    """A program gets only the pointers of case examples: case text leaves through exports, which check its rights."""
    reads_cases = any(can(actor, each, workspace) for each in (Ability.READ, Ability.RATE, Ability.ADJUDICATE))
    return table_with_examples(version) if reads_cases and actor.channel != Channel.TOKEN else version.table


class FieldChange(BaseModel):
    field: str
    before: str
    after: str


class CriterionChange(BaseModel):
    key: str
    change: Literal["added", "removed", "changed"]
    fields: list[FieldChange]


def compare(before: Table, after: Table) -> list[CriterionChange]:
    changes = []
    for key in {**after.by_key, **before.by_key}:
        old, new = _fields(before, after, key), _fields(after, before, key)
        fields = [
            FieldChange(field=name, before=old.get(name, ""), after=new.get(name, ""))
            for name in {**new, **old}
            if old.get(name, "") != new.get(name, "")
        ]
        if fields:
            changes.append(
                CriterionChange(
                    key=key, change="changed" if old and new else "added" if new else "removed", fields=fields
                )
            )
    return changes


def _fields(table: Table, other: Table, key: str) -> dict[str, str]:
    criterion: Criterion | None = table.by_key.get(key)
    if criterion is None:
        return {}
    fields = {
        "label": criterion.label,
        "description": criterion.description,
        "scale": "{} to {}".format(*criterion.scale),
        "pass_mark": f"{criterion.pass_mark:g}",
        "critical": "yes" if criterion.critical else "no",
        "claims": "yes" if criterion.claims else "no",
    }
    if key in other.by_key:  # Counted among the shared criteria, so that adding one does not move the rest.
        fields["position"] = str([each for each in table.by_key if each in other.by_key].index(key) + 1)
    kept = other.by_key[key].examples if key in other.by_key else ()
    differing = [each for each in criterion.examples if each not in kept]
    fields["examples"] = "\n\n".join(map(_example, differing))
    return fields


def _example(example: Example) -> str:
    head = example.kind.capitalize() + ("" if example.score is None else f", score {example.score:g}")
    parts = example.model_dump(include={"input", "context", "answer", "why"}, exclude_defaults=True)
    lines = [head + (" (from a case)" if example.case_example else "")]
    return "\n".join([*lines, *(f"{name.capitalize()}: {text}" for name, text in parts.items())])
