"""A suite's answer that repeats an earlier one is not judged again. It shows the decision that it keeps."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.cases.suites.models import Answer
from review.labels.blindness import masked_among


def kept_decisions(actor: Actor, workspace: Workspace, case_ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    """By case, its `outcome`, `grant` and `decided_at`."""
    if not (case_ids := list(case_ids)):
        return {}
    repeats = Answer.objects.filter(any_of("case_id", case_ids), case__routing=None, case__failed_at_source=False)
    paths = {"outcome": "outcome", "grant": "grant", "decided_at": "created_at"}
    columns = {name: F(f"first__routing__decision__{path}") for name, path in paths.items()}
    rows: list[Any] = list(repeats.filter(first__routing__decision__isnull=False).values("case", "first", **columns))
    hidden = masked_among(actor, workspace, (row["first"] for row in rows))
    return {row["case"]: {name: row[name] for name in paths} for row in rows if row["first"] not in hidden}
