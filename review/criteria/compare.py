"""What differs between two criteria tables."""

from typing import Literal

from pydantic import BaseModel

from review.criteria.table import Criterion, Example, Table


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
