"""Go straight to the gate, as a road without tests of its own would, and compare its answer with the rules.

Every real road tests a judge before the gate does, so by those roads alone a broken gate could go unnoticed.
"""

from django.db import transaction

from calibration.stats.false_passes import Crosstab
from judgegov.base.access.roles import SYSTEM
from judgegov.base.errors import Conflict
from judgegov.base.policies.queries import current
from review.authority.gate import admit, admit_slice
from review.authority.grounds import Grounds, Misses
from review.authority.policy import PromotionPolicy
from review.judges.authority_models import Grant, Objection

PERFECT = Crosstab(caught=40, rightly_passed=40)
# The evidence that is offered, and the lowest limit on false passes under which it is enough.
OFFERS = [
    (PERFECT, 0),
    (Crosstab(missed=40, rightly_passed=40), None),  # A rubber stamp.
    (Crosstab(caught=34, missed=6, rightly_passed=40), 0.15),  # Over the default limit, but not shown to be.
    (Crosstab(caught=40, wrongly_failed=40), None),  # It fails everything, so it has no false pass.
    (None, None),
]


def knock(judge, offer, trail):
    """Whatever the gate gives is rolled back."""
    (table, least_limit), ws = offer, judge.workspace
    is_enough = least_limit is not None and least_limit <= current(ws, PromotionPolicy).max_fpr
    objections = Objection.objects.filter(judge__in=[judge, *judge.members.values()], answered_at=None, is_firm=True)
    is_due = is_enough and not objections.exists()
    is_suspended = ws.suspensions.filter(lifted_at=None, criterion="").exists()

    grounds = _grounds(table) if table else None
    if grounds and judge.members:  # Only one member is in doubt, and the team's average hides it.
        grounds = _grounds(PERFECT, members=dict.fromkeys(judge.members, _grounds(PERFECT)) | {"safety": grounds})
    terms = {"road": Grant.Road.CALIBRATION, "kind": Grant.Kind.ACTIVE, "error_limit": 0.1}
    gets_grant = _is_given(lambda: admit(actor=SYSTEM, judge=judge, grounds=grounds, **terms))
    gets_slice = _is_given(lambda: admit_slice(SYSTEM, judge, {"domain": "loans"}, grounds, impacts=["low"]))
    assert (gets_grant, gets_slice) == (is_due and not is_suspended, is_due), (table, trail)


def _grounds(table, **more):
    sample = Misses(where="a sample", missed=table.missed, failures=table.caught + table.missed)
    return Grounds(labels=table, samples=[sample], **more)


def _is_given(ask):
    try:
        with transaction.atomic():
            ask()
            transaction.set_rollback(True)
    except Conflict:
        return False
    return True
