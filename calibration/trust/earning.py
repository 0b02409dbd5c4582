"""What happens by itself after each reading of the audits: fit, choose the next step, and call up its cases."""

from dataclasses import dataclass, field

from calibration.trust.basis import current_basis
from calibration.trust.evidence import Evidence
from calibration.trust.ladders import fit_if_due
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import progress_of
from calibration.trust.steps import cases_ahead, climbs_of, retire_ladders, wanting_steps
from judgegov.base.access.models import Workspace
from review.routing.climbing import call_up, place_waiting, set_aims
from review.routing.models import Ladder
from review.routing.risk import claim_of

# So many cases are at the front of the queue at once. Those that are not reached in time cost nothing.
FEWEST_CALLED_UP, MOST_CALLED_UP = 20, 150


@dataclass
class Plan:
    """Made while the evidence is held, and carried out after, since that locks cases."""

    shares: dict[str, float] = field(default_factory=dict)
    """The claims that want steps, with the share of all traffic that their steps decide now."""
    ladder: Ladder | None = None
    aims: dict[str, int] = field(default_factory=dict)
    audits: int = 0
    is_outdated: bool = False


def plan_steps(evidence: Evidence, policy: TrustPolicy) -> Plan:
    basis, plan = evidence.basis, Plan()
    if basis.policy.earning:
        plan.shares = {claim_of(x.get("verdict")): 0.0 for x in wanting_steps(evidence, progress_of(evidence, policy))}
    climbs = climbs_of(evidence, policy)
    plan.ladder = climbs[-1].ladder if climbs else None
    for climb in climbs:
        if climb.ladder != plan.ladder or climb.claim not in plan.shares:
            continue
        plan.shares[climb.claim] = climb.share_to_beat
        plan.is_outdated |= climb.is_outdated
        if (upcoming := climb.next_rung) and (aim := climb.aim(cases_ahead(basis, policy))):
            plan.aims[climb.claim] = max(aim.percent, upcoming.percent)
            audits = (upcoming.audits_expected(climb.target) or 0) * max(aim.share / upcoming.share, 1)
            plan.audits = max(plan.audits, round(audits))
    return plan


def follow_plan(workspace: Workspace, plan: Plan, policy: TrustPolicy) -> bool:
    """Whether it made a new ladder, whose steps are yet to be planned. Call it holding no lock."""
    basis = current_basis(workspace)
    retire_ladders(basis)
    if plan.ladder:
        if not plan.ladder.is_placed:
            place_waiting(plan.ladder, basis.routings())
        set_aims(plan.ladder, plan.aims)
    if not plan.shares:
        return False
    return fit_if_due(current_basis(workspace), policy, plan.shares, is_outdated=plan.is_outdated) is not None


def call_up_next(workspace: Workspace, plan: Plan) -> None:
    if plan.aims:
        count = min(max(plan.audits, FEWEST_CALLED_UP), MOST_CALLED_UP)
        call_up(workspace, current_basis(workspace).routings(), count)
