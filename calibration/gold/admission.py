"""Admit resolved or imported cases to a gold set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from calibration.gold import candidates, versions
from calibration.gold.models import GoldCase, GoldSet, GoldVersion, Nomination
from calibration.gold.versions import NextVersion, entries_from
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict, Refused
from review.cases.models import Purpose
from review.cases.queries import lock_cases
from review.labels.models import Review
from review.privacy.clearing import flag_cases
from review.privacy.release import CAUSES, NO_RIGHTS, PERSONAL_DATA, UNREAD_MEDIA, remedy

BATCH = 1000
REFUSALS = (*CAUSES, versions.NO_CONSENSUS)
MAX_NAME = 100
MAX_LISTED = 1000


@dataclass
class Admission:
    gold_set: GoldSet
    version: GoldVersion | None = None  # The set's latest, whether or not this admission made it.
    admitted: int = 0
    refused: dict[str, int] = field(default_factory=lambda: dict.fromkeys(REFUSALS, 0))
    refusals: list[dict[str, str]] = field(default_factory=list)  # The first `MAX_LISTED`, with `id` and `cause`.
    not_drawn: int = 0
    awaiting_review: int = 0

    @property
    def size(self) -> int:
        return self.version.size if self.version else 0

    def as_json(self) -> dict[str, Any]:
        return {
            "gold_set": self.gold_set.name,
            "version": self.version.number if self.version else None,
            "size": self.size,
            **{
                name: getattr(self, name)
                for name in ("admitted", "refused", "refusals", "not_drawn", "awaiting_review")
            },
            "advice": self.advice(),
        }

    def advice(self) -> list[str]:
        """What to do about each thing that kept cases out."""
        lines = [
            f"{count:,} refused, {cause.replace('_', ' ')}. {remedy_for(cause)}"
            for cause, count in self.refused.items()
            if count
        ]
        if self.awaiting_review:
            lines.append(f"{self.awaiting_review:,} drawn for the sample await rating. Rate them, then admit again.")
        if self.not_drawn and self.size < versions.SMALL_SET:
            lines.append(
                f"{self.not_drawn:,} resolved but not drawn at random, which a representative set requires. Either draw"
                " every case with “Draw more cases” in the inbox (--draw 1) and rate any that then reach the queue,"
                " or admit them as they are to a stress set of another name (--purpose stress)."
            )
        if not (lines or self.size):
            lines.append(
                "People have resolved no case for this set yet. Rate some under “Start reviewing”; drawing more cases"
                " (--draw 1) also puts to them those that the judge decided."
                " Labels you already have can come in by an import (--gold NAME)."
            )
        return lines


def remedy_for(cause: str) -> str:
    if cause == versions.NO_CONSENSUS:
        return "A case needs a verdict that its raters agree on, or an adjudicator's."
    return remedy(cause, Purpose.GOLD)


@transaction.atomic
def ensure_set(*, actor: Actor, workspace: Workspace, name: str, purpose: str) -> GoldSet:
    """The set of this name, made if there is none. Once it has cases its purpose is fixed."""
    require(actor, Ability.MANAGE, workspace)
    name = name.strip()
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise Refused(f"A gold set's name is one line of 1 to {MAX_NAME} characters.", field="name")
    if purpose not in GoldSet.Purpose.values:
        raise Refused("A gold set's purpose is representative or stress.", field="purpose")
    gold_set, created = GoldSet.objects.get_or_create(workspace=workspace, name=name, defaults={"purpose": purpose})
    if created:
        record(actor, "gold_set.created", workspace, gold_set, purpose=purpose)
    elif gold_set.purpose != purpose:
        if gold_set.latest:
            raise Conflict(f"“{name}” is a {gold_set.purpose} set. Give the {purpose} set another name.", field="name")
        gold_set.purpose = purpose
        gold_set.save(update_fields=["purpose"])
        record(actor, "gold_set.changed", workspace, gold_set, purpose=purpose)
    return gold_set


@transaction.atomic
def admit(*, actor: Actor, gold_set: GoldSet, case_ids: Sequence[int] | None = None) -> Admission:
    """Admit what waits in the set's inbox and passes every check, as a new version."""
    require(actor, Ability.MANAGE, gold_set.workspace)
    if case_ids is not None and gold_set.is_representative:
        raise Refused("A representative set takes every drawn case: choosing among them would bias it.")
    sample = candidates.sample_for(gold_set) if gold_set.is_representative else None
    waiting = candidates.waiting(gold_set, sample)
    if case_ids is not None:
        waiting = waiting.filter(any_of("id", case_ids))
    ids = list(waiting.order_by("id").values_list("id", flat=True))
    result, _ = _admit(actor, gold_set, ids, GoldVersion.Cause.ADMISSION, sample)
    if sample:
        result.not_drawn = candidates.reviewed(gold_set).exclude(any_of("id", ids)).count()
        result.awaiting_review = candidates.unrated_in_sample(gold_set, sample)
    return result


@transaction.atomic
def freeze_imported(
    *, actor: Actor, workspace: Workspace, name: str, purpose: str, case_ids: Sequence[int]
) -> Admission:
    """Put an import's labelled cases in a new version. Those refused wait in the set's inbox."""
    gold_set = ensure_set(actor=actor, workspace=workspace, name=name, purpose=purpose)
    ids = sorted(set(case_ids))
    if ids and not Review.objects.filter(any_of("case_id", ids)).exclude(state=Review.State.OPEN).exists():
        raise Refused("Nothing was imported. A gold set needs human labels, and these cases have none.")
    result, left_out = _admit(actor, gold_set, ids, GoldVersion.Cause.IMPORT, None)
    if ids and result.refused[NO_RIGHTS] == len(ids):
        raise Refused(
            "Nothing was imported. These cases lack the gold right: attest it (--rights gold --basis TEXT), or say"
            " where the data is published (--public SOURCE). A record's own `rights` come first,"
            " and a withdrawn right needs a new grant under Privacy, Rights."
        )
    _nominate(gold_set, left_out)
    return result


@transaction.atomic
def admit_cases(*, actor: Actor, gold_set: GoldSet, case_ids: Sequence[int]) -> Admission:
    """Admit these labelled cases. For a representative set, the caller has drawn them at random."""
    require(actor, Ability.MANAGE, gold_set.workspace)
    result, left_out = _admit(actor, gold_set, sorted(set(case_ids)), GoldVersion.Cause.ADMISSION, None)
    _nominate(gold_set, left_out)
    return result


def _nominate(gold_set: GoldSet, case_ids: Sequence[int]) -> None:
    nominations = (Nomination(gold_set=gold_set, case_id=case_id) for case_id in case_ids)
    Nomination.objects.bulk_create(nominations, ignore_conflicts=True, batch_size=BATCH)


def _admit(
    actor: Actor, gold_set: GoldSet, case_ids: Sequence[int], cause: str, sample: versions.SampleFacts | None
) -> tuple[Admission, list[int]]:
    lock_cases(case_ids)
    draft, result, left_out = NextVersion(gold_set), Admission(gold_set), []
    if draft.gold_set.is_sealed:
        raise Conflict(f"The gold set “{gold_set}” is sealed, and takes no more cases. Start another.")
    for start in range(0, len(case_ids), BATCH):
        batch = case_ids[start : start + BATCH]
        members = GoldCase.objects.filter(any_of("case_id", batch), gold_set=gold_set, replacement=None)
        known = {each.case_id: each for each in members}
        checked = [each for each in candidates.check(draft.gold_set, batch) if _is_news(each, known.get(each.case.pk))]
        entries = entries_from(
            [(each.case, each.resolution) for each in checked if each.resolution and not each.refusal]
        )
        draft.add([{**each, "replaces_id": getattr(known.get(each["case_id"]), "pk", None)} for each in entries])
        result.admitted += len(entries)
        for each in checked:
            if each.refusal:
                result.refused[each.refusal] = result.refused.get(each.refusal, 0) + 1
                left_out.append(each.case.pk)
                if len(result.refusals) < MAX_LISTED:
                    result.refusals.append({"id": each.case.external_id, "cause": each.refusal})
        uncleared = [each.case.pk for each in checked if each.refusal in (PERSONAL_DATA, UNREAD_MEDIA)]
        flag_cases(gold_set.workspace, uncleared)
    result.version = draft.freeze(actor, cause, sample.probability if sample else None) or draft.previous
    return result, left_out


def _is_news(candidate: candidates.Candidate, member: GoldCase | None) -> bool:
    """A case that the set knows comes in again only when labels imported since have changed its verdict."""
    verdict = candidate.resolution.verdict if candidate.resolution else None
    return member is None or (not member.removed and verdict not in (None, member.verdict))
