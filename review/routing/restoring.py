"""After a restore, repeat what took cases from the judges since the backup: own rules, recalls and overturns."""

from collections.abc import Collection
from operator import attrgetter

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.digests import from_ranges
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.journal import Entry, OwnRulesEntry, ReversalEntry
from judgegov.base.policies.actions import put_in_force
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current_version
from review.labels.models import Review
from review.routing.asking import put_to_people
from review.routing.ledger import record_decisions
from review.routing.models import Routing
from review.routing.policy import OwnRule, RoutingPolicy


@transaction.atomic
def set_rules_again(entries: Collection[Entry]) -> None:
    """Give each workspace its last own rules. They are not checked again: one may name a criterion that is lost."""
    noted = sorted((each for each in entries if isinstance(each, OwnRulesEntry)), key=attrgetter("set_at"))
    latest = {entry.workspace: entry for entry in noted}
    for workspace in Workspace.objects.filter(slug__in=latest):
        entry = latest[workspace.slug]
        known = PolicyVersion.objects.filter(workspace=workspace, area=RoutingPolicy.area, created_at__gte=entry.set_at)
        if entry.set_at > workspace.created_at and not known.exists():
            lock(Lock.CONFIGURATION, workspace.pk)
            before, version = current_version(workspace, RoutingPolicy)
            rules = tuple(map(OwnRule.model_validate_json, entry.own_rules))
            put_in_force(SYSTEM, workspace, before.model_copy(update={"own_rules": rules}), before, version)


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
