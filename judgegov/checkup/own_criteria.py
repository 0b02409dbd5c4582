"""Criteria for a file that scores some of its own, drafted from its scores for its author to confirm."""

from collections.abc import Sequence
from math import ceil, floor

import yaml
from django import forms
from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.errors import Refused
from judgegov.checkup.survey import Survey
from review.criteria.actions import publish, replace_draft
from review.criteria.queries import current_criteria
from review.criteria.starters import STARTERS
from review.criteria.table import build_table, dump_table, parse_table
from review.teams.sent import is_a_fault

USUAL_SCALES = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))


class CriteriaForm(forms.Form):
    criteria = forms.CharField(
        label="Your criteria (YAML)",
        strip=False,
        widget=forms.Textarea({"rows": 22, "class": "mono"}),
        help_text="A score passes from the pass mark up. Failing a critical criterion fails the whole case.",
    )


def drafted_criteria(survey: Survey) -> str:
    """Nothing where the workspace knows them all, or where their names and scores make no table."""
    if not (unknown := survey.unknown_criteria):
        return ""
    present = current_criteria(survey.workspace).table
    # People would have to rate a starter's other criteria too, and no judge answers for them.
    is_starter = any(present == starter.table for starter in STARTERS)
    new = [_drafted(key, scores) for key, scores in unknown.items()]
    kept = [each for each in present.criteria if not is_starter or each.key in survey.scored_criteria]
    # A starter's examples are about its own wording, and would bury the few lines that are to be checked.
    kept = [each.model_copy(update={"examples": ()}) for each in kept] if is_starter else kept
    try:
        draft = yaml.safe_load(dump_table(build_table({"criteria": [*new, *kept]})))
    except Refused:
        return ""
    # Any pass mark would pass the most toxic answers, so the draft can't be accepted as it stands.
    for each in draft["criteria"]:
        if each["key"] in named_after_faults(survey):
            del each["pass_mark"]
    return yaml.safe_dump(draft, sort_keys=False, allow_unicode=True)


def named_after_faults(survey: Survey) -> list[str]:
    """The new criteria on which less seems to be better, which no criterion can express."""
    return [key for key in survey.unknown_criteria if is_a_fault(key)]


def _drafted(key: str, scores: Sequence[float]) -> dict[str, object]:
    seen = floor(min(scores)), ceil(max(scores))
    low, high = next((each for each in USUAL_SCALES if each[0] <= seen[0] and seen[1] <= each[1]), seen)
    return {"key": key, "scale": (low, high), "pass_mark": (low + high) / 2, "critical": True}


@transaction.atomic
def adopt_criteria(*, actor: Actor, workspace: Workspace, criteria: str) -> None:
    replace_draft(actor=actor, workspace=workspace, table=parse_table(criteria))
    publish(actor=actor, workspace=workspace)
