"""Cases that fail in three known ways, and notes on them."""

from judgegov.base.access.models import Role
from review.cases.records import LabelRecord
from review.criteria.table import NO_CRITERIA
from review.notes.actions import sort_notes
from review.notes.queries import notes_of
from review.notes.reading import claim_next_to_read
from review.rating.actions import submit_rating
from tests import builders as b

NOTES = {"rude": "Rude to the customer", "refund": "Promised a refund it can't give", "slow": "Asked the same twice"}
FAULTS = ["rude", "fine", "refund", "fine", "rude", "slow"]


def fault_of(case):
    return case.external_id.partition("-")[0]


def unread(count=24, raters=1, **options):
    ws = b.workspace(judge="", table=NO_CRITERIA, raters=raters)
    records = [b.record(f"{FAULTS[n % len(FAULTS)]}-{n}", judgments=[]) for n in range(count)]
    b.send(ws, records, **(options or {"public": "made up"}))
    return ws, b.member(ws, Role.REVIEWER, Role.EVALUATION_OWNER, Role.ADMIN)


def read(actor, ws, count):
    cases = []
    for _ in range(count):
        seat = claim_next_to_read(actor=actor, workspace=ws)
        cases.append(case := seat.review.case)
        note = NOTES.get(fault_of(case), "")
        answer = LabelRecord(rater="-", verdict="fail" if note else "pass", reason=note and f"{note} ({case}).")
        submit_rating(actor=actor, workspace=ws, seat_id=seat.pk, answer=answer)
    return cases


def note_ids(actor, ws, fault):
    return list(notes_of(actor, ws).filter(reason__startswith=NOTES[fault]).values_list("pk", flat=True))


def sort(actor, ws, fault):
    return sort_notes(actor=actor, workspace=ws, note_ids=note_ids(actor, ws, fault), name=fault.capitalize())


def a_kind(actor, ws, **options):
    """In any workspace, from a label that came with its case."""
    label = {"rater": "one", "verdict": "fail", "reason": NOTES["rude"]}
    b.send(ws, [b.record("rude", labels=[label])], public="made up", **options)
    return sort(actor, ws, "rude")
