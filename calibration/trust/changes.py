"""Triggers that note which cases must be counted again, so that no writer has to announce a change."""

from typing import Any

import pgtrigger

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


def _after(operation: Any, name: str, func: str, **terms: Any) -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name=name, when=pgtrigger.After, operation=operation, func=f"{func}; RETURN NULL;", **terms
    )


def _inserts(name: str, func: str) -> pgtrigger.Trigger:
    new_rows = pgtrigger.Referencing(new="new_rows")
    return _after(pgtrigger.Insert, name, func, level=pgtrigger.Statement, referencing=new_rows)


def _updates(name: str, case: str, columns: tuple[str, ...]) -> pgtrigger.Trigger:
    return _after(
        pgtrigger.UpdateOf(*columns),
        name,
        f"{_NOTE} SELECT NEW.workspace_id, NEW.{case}, NEW.{case}, name FROM {_BOTH}",
        condition=pgtrigger.Condition(" OR ".join(f"OLD.{each} IS DISTINCT FROM NEW.{each}" for each in columns)),
    )


# The tables belong to lower layers, which know nothing of the counts. So the triggers are declared on proxies.


class WatchedRouting(Routing):
    class Meta:
        proxy = True
        triggers = [
            _inserts("note_routed", f"{_NOTE} SELECT * FROM ({_NEW_CASES} FROM new_rows {_IN_RUNS}) runs, {_BOTH}"),
            # A decision is no evidence, so a recall of a million leaves nothing to read before a slice can close.
            _after(
                pgtrigger.Update,
                "note_rerouted",
                f"""OLD.decision_id := NEW.decision_id;
                {_NOTE} SELECT NEW.workspace_id, NEW.case_id, NEW.case_id, name FROM {_BOTH}
                WHERE name = '{FIGURES}' OR OLD IS DISTINCT FROM NEW""",
            ),
        ]


class WatchedCase(Case):
    class Meta:
        proxy = True
        triggers = [_updates("note_relabelled", "id", CASE_COLUMNS)]


class WatchedReview(Review):
    class Meta:
        proxy = True
        triggers = [
            _updates("note_reviewed", "case_id", REVIEW_COLUMNS),
            _inserts(
                "note_imported", f"{_NOTE} {_NEW_CASES}, '{FIGURES}' FROM new_rows WHERE kind = 'imported' {_IN_RUNS}"
            ),
        ]


class WatchedJudgment(Judgment):
    class Meta:
        proxy = True
        triggers = [
            _after(
                pgtrigger.Insert,
                "note_unheard",
                f"{_NOTE} SELECT workspace_id, id, id, '{FIGURES}' FROM cases_case WHERE id = NEW.case_id",
                condition=pgtrigger.Condition("NEW.failure <> '' AND NEW.run_id IS NULL"),
            )
        ]
