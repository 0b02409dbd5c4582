"""Triggers that note which cases' evidence must be counted again, so that no writer has to announce a change."""

from typing import Any

import pgtrigger

from review.cases.models import Case
from review.labels.models import Review
from review.routing.models import Routing

# Writers only ever insert here, so they wait neither for each other nor for a count.
_NOTE = "INSERT INTO trust_changed (workspace_id, first_case, last_case)"


def _after(operation: Any, name: str, func: str, **terms: Any) -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name=name, when=pgtrigger.After, operation=operation, func=f"{func}; RETURN NULL;", **terms
    )


def _updates(name: str, case: str, columns: tuple[str, ...]) -> pgtrigger.Trigger:
    return _after(
        pgtrigger.UpdateOf(*columns),
        name,
        f"{_NOTE} VALUES (NEW.workspace_id, NEW.{case}, NEW.{case})",
        condition=pgtrigger.Condition(" OR ".join(f"OLD.{each} IS DISTINCT FROM NEW.{each}" for each in columns)),
    )


# The tables belong to lower layers, which know nothing of the counts. So the triggers are declared on proxies.


class WatchedRouting(Routing):
    class Meta:
        proxy = True
        triggers = [
            _after(
                pgtrigger.Insert,
                "note_routed",
                f"""{_NOTE} SELECT workspace_id, min(case_id), max(case_id) FROM new_rows
                GROUP BY workspace_id, case_id / 256""",
                level=pgtrigger.Statement,
                referencing=pgtrigger.Referencing(new="new_rows"),
            ),
            # A decision is no evidence, so a recall of a million leaves nothing to read before a slice can close.
            _after(
                pgtrigger.Update,
                "note_rerouted",
                f"""OLD.decision_id := NEW.decision_id;
                {_NOTE} SELECT NEW.workspace_id, NEW.case_id, NEW.case_id WHERE OLD IS DISTINCT FROM NEW""",
            ),
        ]


class WatchedCase(Case):
    class Meta:
        proxy = True
        triggers = [_updates("note_relabelled", "id", ("domain", "impact", "hard_types", "release"))]


class WatchedReview(Review):
    class Meta:
        proxy = True
        triggers = [_updates("note_reviewed", "case_id", ("state", "resolution_id", "closed_at"))]
