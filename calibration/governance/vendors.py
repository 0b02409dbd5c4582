"""What a judge's vendor has promised and announced."""

from datetime import date
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from calibration.governance.models import VendorTerms
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from review.judges.models import Judge, JudgeState

WARN_AT_DAYS = (7, 30, 90)


class VendorWarning(NamedTuple):
    judge: Judge
    key: str
    text: str


def terms_of(judge: Judge) -> VendorTerms | None:
    return VendorTerms.objects.filter(judge=judge).order_by("id").last()


@transaction.atomic
def record_terms(
    *, actor: Actor, judge: Judge, notice_days: int | None, terms: str, update_on: date | None, retires_on: date | None
) -> VendorTerms:
    require(actor, Ability.MANAGE, judge.workspace)
    numbers: dict[str, Any] = {"notice_days": notice_days, "update_on": update_on, "retires_on": retires_on}
    row = VendorTerms.objects.create(
        workspace=judge.workspace, created_by=actor.user, judge=judge, terms=terms, **numbers
    )
    record(actor, "vendor_terms.recorded", judge.workspace, row, judge=judge.pk, **numbers)
    return row


def vendor_warnings(workspace: Workspace) -> list[VendorWarning]:
    """Each key changes as its date comes within 90, 30 and 7 days, so that people are told three times."""
    in_use = VendorTerms.objects.filter(workspace=workspace).exclude(judge__state__mode=JudgeState.Mode.RETIRED)
    warnings, today = [], timezone.localdate()
    for terms in in_use.select_related("judge").order_by("judge_id", "-id").distinct("judge_id"):
        for what, day in (("updates", terms.update_on), ("retires", terms.retires_on)):
            if day is None or (left := (day - today).days) > WARN_AT_DAYS[-1] or (left < 0 and what == "updates"):
                continue
            stage = next(days for days in WARN_AT_DAYS if left <= days)
            text = (
                f"The vendor {what if left >= 0 else 'retired'} the model of {terms.judge} on {day.day} {day:%B %Y}. "
                "Calibrate a successor and cut over to it."
            )
            warnings.append(VendorWarning(terms.judge, f"{terms.judge_id}:{what}:{day}:{stage}", text))
    return warnings
