"""Traffic and its blind audits by the hundred."""

from itertools import count

from django.db import connection, transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from calibration.trust.actions import certificates_of, declare_slice, retire_slice
from calibration.trust.progress import declarations_of
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.rows import copy_rows
from review.labels.models import Rating, Resolution, Review, Seat
from review.queue.queries import QUEUE_ORDER
from review.routing.ledger import NewDecision, record_decisions
from tests import builders as b
from tests.repeating import set_once

_numbers = count()
_FILLED = "labeling_review, labeling_resolution, decisions_routing, decisions_decision, cases_case"


@set_once
def audited_workspace(**routing):
    """Without the default slice, so that a declared one is the only one tested."""
    ws = b.workspace(**{"raters": 1, "audit_rate": 1, **routing})
    retire_slice(actor=OPERATOR, declaration=declarations_of(ws).get())
    b.show_failures(ws)
    return ws


def traffic(ws, right=0, wrong=0, **fields):
    """The judge passes them all; `truth` fails the wrong ones, which come first."""
    kinds = ["wrong"] * wrong + ["right"] * right
    records = [b.record(f"{kind}-{next(_numbers)}", **fields) for kind in kinds]
    b.send(ws, records)
    return [record["id"] for record in records]


def truth(external_id):
    return "fail" if external_id.startswith("wrong") else "pass"


@transaction.atomic
def answer(ws, verdict=truth, *, leave=(), most=None, scores=lambda external_id: None, analyse=True):
    """Resolve the open one-rater reviews in bulk: claiming thousands of seats one by one would take minutes.

    With `most`, only those at the front of the queue. Returns how many.
    """
    reviews = Review.objects.filter(workspace=ws, state="open").exclude(case__external_id__in=leave)
    found = list(reviews.select_related("case__routing__decision").order_by(*QUEUE_ORDER)[:most])
    reviews = Review.objects.filter(pk__in=[review.pk for review in found])
    said = [(review, verdict(review.case.external_id)) for review in found]
    ratings = [{"review_id": each.pk, "verdict": own, "scores_a": scores(each.case.external_id)} for each, own in said]
    copy_rows(Rating, ratings, rater_name="reviewer")
    resolutions = Resolution.objects.bulk_create(
        Resolution(review=review, kind="consensus" if own else "unratable", verdict=own) for review, own in said
    )
    Seat.objects.filter(review__in=found).update(state="closed")
    if analyse:  # Autovacuum never sees a test's rows.
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {_FILLED}")
    resolution = Subquery(Resolution.objects.filter(review=OuterRef("pk")).values("pk"))
    reviews.update(state="resolved", closed_at=timezone.now(), resolution=resolution)
    rulings = {}
    for each in resolutions:
        standing = each.review.case.routing.decision
        if not standing or standing.outcome != each.verdict:
            rulings[each.review.case_id] = each.verdict and NewDecision(each.verdict, each.pk)
    record_decisions(OPERATOR, [review.case.routing for review in found], rulings, "resolved")
    return len(found)


def audit(ws, right=0, wrong=0, **fields):
    traffic(ws, right, wrong, **fields)
    answer(ws)
    act_on_audits(ws)


def figures_after_audit(ws, right=0, wrong=0, **fields):
    traffic(ws, right, wrong, **fields)
    answer(ws)
    return refresh(ws)


def declare(ws, by_confidence=False, **slice_):
    return declare_slice(actor=OPERATOR, workspace=ws, slice_=slice_, by_confidence=by_confidence)


def certify(ws, audits=79, **slice_):
    """Beside the default slice it takes 96 audits."""
    declared = declare(ws, **slice_)
    audit(ws, audits, **slice_)
    return certificates_of(ws).get(declaration=declared)


def row(figures, **slice_):
    return next(each for each in figures.map.slices if each.slice == slice_)


def goes_to_people(ws, **fields):
    (sent,) = traffic(ws, 1, **fields)
    return b.reasons(ws, sent) == ["no_authority"]
