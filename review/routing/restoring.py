"""After a restore, take back again the judges' decisions that were recalled or overturned since the backup."""

from collections.abc import Collection

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.digests import from_ranges
from judgegov.base.db import any_of
from judgegov.base.journal import Entry, ReversalEntry
from review.labels.models import Review
from review.routing.actions import put_to_people
from review.routing.ledger import record_decisions
from review.routing.models import Routing


@transaction.atomic
def recall_again(entries: Collection[Entry]) -> int:
    """What took their place is lost, so people decide these cases. Returns how many."""
    reversals = sorted((each.reversed_at, each.decisions) for each in entries if isinstance(each, ReversalEntry))
    reversed_at = {pk: at for at, ranges in reversals for pk in from_ranges(ranges)}
    by_judges = Routing.objects.filter(any_of("decision_id", reversed_at), decision__grant__isnull=False)
    count = 0
    for workspace in Workspace.objects.all():
        # After an earlier restore, a decision's number may have been given out again.
        routings = [
            each
            for each in by_judges.filter(workspace=workspace).select_related("decision")
            if each.decision and each.decision.created_at <= reversed_at[each.decision.pk]
        ]
        case_ids = [each.case_id for each in routings]
        record_decisions(SYSTEM, routings, dict.fromkeys(case_ids), "recalled")
        put_to_people(workspace, case_ids, Review.Kind.RECALL)
        count += len(case_ids)
    return count
