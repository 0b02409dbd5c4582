"""Triggers that note which cases must be counted again, so that no writer has to announce a change."""

from typing import Any

import pgtrigger
from django.db import models

from review.cases.models import Case
from review.judges.models import Judgment
from review.labels.models import Review
from review.routing.models import Routing

# The evidence is what closes and certifies slices. It is counted apart, so that it never waits for the figures.
EVIDENCE, FIGURES = "evidence", "figures"
# A note that the evidence has moved since the slices were last tested on it.
UNTESTED = "untested"
CASE_COLUMNS = ("domain", "impact", "hard_types", "release", "model_a", "model_b", "created_at", "weight")
REVIEW_COLUMNS = ("state", "resolution_id", "closed_at")

# Writers only ever insert here, so they wait neither for each other nor for a count.
_NOTE = "INSERT INTO trust_changed (workspace_id, first_case, last_case, name)"
_BOTH = f"(VALUES ('{EVIDENCE}'), ('{FIGURES}')) counts (name)"
_NEW_CASES = "SELECT workspace_id, min(case_id), max(case_id)"
_IN_RUNS = "GROUP BY workspace_id, case_id / 256"


class _On(pgtrigger.Trigger):
    """A trigger on a table of a lower layer, which knows nothing of the counts."""

    def __init__(self, table: type[models.Model], *, func: str, **terms: Any) -> None:
        super().__init__(when=pgtrigger.After, func=f"{func}; RETURN NULL;", **terms)
        self.table = table

    def compile(self, model: Any) -> Any:
        table: Any = self.table
        return super().compile(table)


def _inserts(table: type[models.Model], name: str, func: str) -> _On:
    new_rows = pgtrigger.Referencing(new="new_rows")
    return _On(table, name=name, operation=pgtrigger.Insert, level=pgtrigger.Statement, referencing=new_rows, func=func)


def _updates(table: type[models.Model], name: str, case: str, columns: tuple[str, ...]) -> _On:
    return _On(
        table,
        name=name,
        operation=pgtrigger.UpdateOf(*columns),
        condition=pgtrigger.Condition(" OR ".join(f"OLD.{each} IS DISTINCT FROM NEW.{each}" for each in columns)),
        func=f"{_NOTE} SELECT NEW.workspace_id, NEW.{case}, NEW.{case}, name FROM {_BOTH}",
    )


TRIGGERS = [
    _inserts(Routing, "note_routed", f"{_NOTE} SELECT * FROM ({_NEW_CASES} FROM new_rows {_IN_RUNS}) runs, {_BOTH}"),
    # A decision is no evidence, so the recall of a million leaves nothing to read before the next slice can close.
    _On(
        Routing,
        name="note_rerouted",
        operation=pgtrigger.Update,
        func=f"""OLD.decision_id := NEW.decision_id;
            {_NOTE} SELECT NEW.workspace_id, NEW.case_id, NEW.case_id, name FROM {_BOTH}
            WHERE name = '{FIGURES}' OR OLD IS DISTINCT FROM NEW""",
    ),
    _updates(Case, "note_relabelled", "id", CASE_COLUMNS),
    _updates(Review, "note_reviewed", "case_id", REVIEW_COLUMNS),
    _inserts(
        Review, "note_imported", f"{_NOTE} {_NEW_CASES}, '{FIGURES}' FROM new_rows WHERE kind = 'imported' {_IN_RUNS}"
    ),
    _On(
        Judgment,
        name="note_unheard",
        operation=pgtrigger.Insert,
        condition=pgtrigger.Condition("NEW.failure <> '' AND NEW.run_id IS NULL"),
        func=f"{_NOTE} SELECT workspace_id, id, id, '{FIGURES}' FROM cases_case WHERE id = NEW.case_id",
    ),
]
