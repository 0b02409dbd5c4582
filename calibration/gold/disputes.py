"""Doubt about a gold label sends the case to people again, and their answer makes a new version."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from calibration.gold.models import Dispute, DisputeText, GoldCase, GoldVersion
from calibration.gold.versions import NextVersion, entries_from, successor_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, Channel, people_who_can, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.cases.models import Case
from review.cases.queries import lock_cases
from review.labels.blindness import masked_among
from review.labels.models import UNFINISHED, Rating, Resolution, Review
from review.privacy.release import as_exported
from review.routing.asking import put_to_people
from review.routing.policy import RoutingPolicy


def standing_labels(case: Case) -> QuerySet[GoldCase]:
    """The case's label in the latest version of each set that holds it."""
    return GoldCase.objects.filter(case=case, replacement=None, removed=False).order_by("gold_set")


def visible_disputes(workspace: Workspace) -> QuerySet[Dispute]:
    return Dispute.objects.filter(workspace=workspace, case__sealed=False).select_related("case", "raised_by")


def with_reasons(actor: Actor, workspace: Workspace, rows: Sequence[Dispute]) -> list[tuple[Dispute, str]]:
    """A reason gives the label away, so it is blank for someone who may still rate the case.

    A program gets it only as an export would.
    """
    hidden = masked_among(actor, workspace, [row.case_id for row in rows])
    reasons = dict(DisputeText.objects.filter(dispute__in=rows).exclude(case__in=hidden).values_list("pk", "reason"))
    said = [(row.case_id, reasons.get(row.pk, "")) for row in rows]
    shown = as_exported(workspace, said) if actor.channel == Channel.TOKEN else [reason for _, reason in said]
    return list(zip(rows, shown, strict=True))


@transaction.atomic
def dispute(*, actor: Actor, case: Case, reason: str) -> Dispute:
    """Open to every member, auditors too: it changes no label, only asks raters to look again."""
    workspace = case.workspace
    require(actor, Ability.MEMBER, workspace)
    if not reason.strip():
        raise Refused("Say what is wrong with the label.", field="reason")
    lock_cases([case.pk])
    if not standing_labels(case).filter(case__sealed=False).exists():
        raise NotFound("This case is in no gold set that is open to view.")
    if Dispute.objects.filter(case=case, outcome="").exists():
        raise Conflict("This label is already disputed.")
    reviews = put_to_people(workspace, [case.pk], Review.Kind.DISPUTE, barred={case.pk: _too_close(actor, case)})
    if not reviews:
        raise Conflict("This case's text has expired or was erased.")
    raised = Dispute.objects.create(workspace=workspace, case=case, review_id=reviews[case.pk], raised_by=actor.user)
    DisputeText.stored.create(dispute=raised, case=case, reason=reason.strip())
    record(actor, "gold.disputed", workspace, raised, case=case.pk, review=raised.review_id)
    return raised


def _too_close(actor: Actor, case: Case) -> list[int]:
    """The disputer and the earlier raters stand aside, as far as that leaves enough reviewers to fill the seats."""
    reviewers = set(people_who_can(Ability.RATE, case.workspace).values_list("pk", flat=True))
    earlier = Rating.objects.filter(review__case=case).order_by("id").values_list("rater", flat=True)
    close = [user for user in dict.fromkeys([actor.user_id, *earlier]) if user is not None and user in reviewers]
    return close[: max(len(reviewers) - current(case.workspace, RoutingPolicy).raters, 0)]


def settle_disputes(workspace: Workspace | None = None) -> int:
    """Carry the result of each finished re-review into the gold sets."""
    finished = Dispute.objects.filter(outcome="").exclude(review__state__in=UNFINISHED)
    if workspace:
        finished = finished.filter(workspace=workspace)
    return sum(_settle(*ids) for ids in list(finished.values_list("id", "case_id")))


@transaction.atomic
def _settle(dispute_id: int, case_id: int) -> bool:
    lock_cases([case_id])
    raised = Dispute.objects.select_related("case", "review__resolution", "workspace").get(pk=dispute_id)
    if raised.outcome:
        return False
    resolution = raised.review.resolution
    raised.outcome = _apply(raised.case, resolution) if resolution and raised.case.is_readable else "lapsed"
    raised.settled_at = timezone.now()
    raised.save(update_fields=["outcome", "settled_at"])
    record(SYSTEM, "gold.dispute_settled", raised.workspace, raised, case=case_id, outcome=raised.outcome)
    text = f"A disputed gold label was reviewed again: {raised.get_outcome_display().lower()}."
    notify(raised.workspace, to=Ability.MANAGE, kind="dispute_settled", key=raised.pk, text=text, path="gold/disputes/")
    return True


def _apply(case: Case, resolution: Resolution) -> str:
    outcome = Dispute.Outcome.UPHELD
    fresh = entries_from([(case, resolution)])[0]
    for label in standing_labels(case).select_related("gold_set"):
        draft = NextVersion(label.gold_set)
        if resolution.verdict is None:
            outcome = Dispute.Outcome.REMOVED
            draft.add([successor_of(label, removed=True)])
        elif (fresh["verdict"], fresh["major"]) != (label.verdict, label.major):
            outcome = Dispute.Outcome.CORRECTED
            draft.add([{**fresh, "replaces_id": label.pk, "hard_types": label.hard_types, "difficulty": "subtle"}])
        draft.freeze(SYSTEM, GoldVersion.Cause.DISPUTE)
    return outcome
