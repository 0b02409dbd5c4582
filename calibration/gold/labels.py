"""Gold labels as one person may see them, and how two versions differ."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from django.db.models import Q, QuerySet
from pydantic import BaseModel, Field

from calibration.gold.models import GoldCase, GoldSet, GoldVersion
from calibration.gold.queries import expert_reasons, require_unsealed
from judgegov.base.access.roles import Actor, Channel
from judgegov.base.db import any_of
from review.cases.content import request_in
from review.cases.models import Purpose
from review.labels.blindness import masked, masked_among
from review.privacy.models import Erasure
from review.privacy.release import release

EXCERPT = 160


class GoldProvenance(BaseModel):
    review: str = Field(description="The kind of review that gave the label, such as escalation or imported.")
    resolution: str
    resolved_at: datetime
    since_version: int


class GoldLabel(BaseModel):
    """A masked case is one that the reader may still rate. Its label is left out."""

    id: str
    case_id: int = Field(description="The number in the addresses of its pages.")
    withheld: Literal["no_rights", "personal_data", "expired", "unread_media"] | None = Field(
        description="Why the reason is left out. It needs the gold and export rights."
    )
    masked: bool
    excerpt: str = Field(exclude=True)  # For pages. A program gets case text by export, which needs that right.
    erased_on_request: bool = Field(False, exclude=True)
    domain: str
    verdict: str | None = None
    major: bool | None = None
    difficulty: str | None = None
    hard_types: list[str] = []
    criteria: list[str] = []
    reason: str = ""
    provenance: GoldProvenance | None = None


class GoldChange(BaseModel):
    change: Literal["added", "removed", "relabelled", "described"]
    before: GoldLabel | None
    after: GoldLabel | None


def listed(version: GoldVersion) -> QuerySet[GoldCase]:
    require_unsealed(version.gold_set)
    return version.cases.filter(case__sealed=False).select_related("case", "resolution__review").order_by("case")


def narrowed(actor: Actor, version: GoldVersion, wanted: Mapping[str, Any]) -> QuerySet[GoldCase]:
    """A filter on the label passes over masked cases, or it would give their label away."""
    lookups = {"verdict": "verdict", "difficulty": "difficulty", "domain": "case__domain"}
    tests = {lookups[name]: value for name, value in wanted.items() if value and name in lookups}
    lists = {"hard_type": "hard_types__contains", "criterion": "criteria__contains"}
    within = {lists[name]: [value] for name, value in wanted.items() if value and name in lists}
    if not (tests or within):
        return listed(version)
    return listed(version).filter(**tests, **within).exclude(masked(actor, version.gold_set.workspace, "case"))


def labels_for(actor: Actor, gold_set: GoldSet, rows: Sequence[GoldCase]) -> list[GoldLabel]:
    """`rows` hold each case once. Text comes from the cleared copy, and reaches a program only as an export would."""
    case_ids = [row.case_id for row in rows]
    hidden = masked_among(actor, gold_set.workspace, case_ids)
    releases, reasons = release(gold_set.workspace, case_ids, Purpose.GOLD), expert_reasons(rows)
    if actor.channel == Channel.TOKEN:
        releases |= release(gold_set.workspace, [pk for pk, each in releases.items() if each.allowed], Purpose.EXPORT)
    requests = Erasure.objects.filter(any_of("case_id", case_ids), cause=Erasure.Cause.REQUEST)
    erased = set(requests.values_list("case_id", flat=True))
    labels = []
    for row in rows:
        cleared = releases[row.case_id]
        label = {
            "id": cleared.redact(row.case.external_id),
            "case_id": row.case_id,
            "withheld": cleared.cause or None,
            "erased_on_request": row.case_id in erased,
            "masked": row.case_id in hidden,
            "excerpt": request_in(cleared.text.get("input"))[:EXCERPT],
            "domain": cleared.redact(row.case.domain),
        }
        if row.case_id not in hidden:
            label |= {name: getattr(row, name) for name in ("verdict", "major", "difficulty", "hard_types", "criteria")}
            label["reason"] = cleared.redact(reasons.get(row.case_id, {}).get("reason", "")) if cleared.allowed else ""
            label["provenance"] = GoldProvenance(
                review=row.resolution.review.kind,
                resolution=row.resolution.kind,
                resolved_at=row.resolution.created_at,
                since_version=row.since,
            )
        labels.append(GoldLabel.model_validate(label))
    return labels


def changed_between(older: GoldVersion, newer: GoldVersion) -> QuerySet[GoldCase]:
    """For each case that differs, its row as of the newer version. Changed labels come before additions."""
    require_unsealed(newer.gold_set)
    rows = newer.gold_set.entries.filter(since__gt=older.number, since__lte=newer.number, case__sealed=False)
    rows = rows.filter(Q(replacement=None) | Q(replacement__since__gt=newer.number))
    rows = rows.filter(Q(removed=False) | Q(case__in=older.cases.values("case")))
    return rows.select_related("case", "resolution__review").order_by("replaces", "id")


def changes_for(actor: Actor, older: GoldVersion, rows: Sequence[GoldCase]) -> list[GoldChange]:
    earlier = list(listed(older).filter(case__in=[row.case_id for row in rows]))
    before = {label.case_id: label for label in labels_for(actor, older.gold_set, earlier)}
    changes = []
    for row, after in zip(rows, labels_for(actor, older.gold_set, rows), strict=True):
        old = before.get(row.case_id)
        if row.removed:
            changes.append(GoldChange(change="removed", before=old, after=None))
        elif old is None:
            changes.append(GoldChange(change="added", before=None, after=after))
        else:
            relabelled = (old.verdict, old.major) != (after.verdict, after.major)
            changes.append(GoldChange(change="relabelled" if relabelled else "described", before=old, after=after))
    return changes
