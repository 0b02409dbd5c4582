"""The risk story: a judge that errs too often to be trusted, and earns its safest verdicts in steps."""

import random
from math import exp

from calibration.risk.actions import fit_risk_rule
from calibration.risk.report import RiskRequest
from calibration.stats.steps import FIRST_LABELS
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.policies.actions import revise
from judgegov.demo.cases import Known, Record, dice, patterned
from judgegov.demo.stage import GOLD, Clock, Stage, reseed
from judgegov.workspaces.actions import create_workspace
from review.routing.policy import RoutingPolicy

LIVE = "ranker-large"
# How much each simulated judge sees of the difference between two answers, and what a call costs.
JUDGES = {LIVE: (1.0, 0.004), "ranker-small": (0.8, 0.0004), "ranker-tiny": (0.15, 0.0001)}


def play(clock: Clock) -> None:
    reseed()  # The share that it earns depends on luck, and the README shows it.
    clock.set(days_ago=3)
    workspace = create_workspace(
        actor=OPERATOR,
        slug="demo-risk",
        name="Reply ranking",
        kind="pairwise",
        judge=LIVE,
        policy=RoutingPolicy(raters=1, order_untested=False, advisers=("ranker-small",)),
        is_demo=True,
    )
    stage = Stage(workspace, clock)
    stage.send_gold(_cases("launch-", 300), _judgments)
    request = RiskRequest(gold=GOLD, prices={name: price for name, (_, price) in JUDGES.items()})
    fit_risk_rule(actor=stage.owner, workspace=workspace, request=request)
    revise(actor=stage.owner, workspace=workspace, policy=TrustPolicy(error_limit=0.1))
    stage.send(_cases("earlier-", FIRST_LABELS), _judgments, labelled=True)
    clock.set(days_ago=0)
    stage.send(_cases("reply-", 300), _judgments)
    for _ in range(6):
        act_on_audits(workspace)
        for _ in range(25):
            stage.rate_one(stage.raters[0])
    refresh(workspace)


def _cases(prefix: str, count: int) -> list[Known]:
    return [
        patterned(f"{prefix}{number:03}", dice.choice(["billing", "cards"]), pairwise=True) for number in range(count)
    ]


def _judgments(case: Known) -> list[Record]:
    """Each judge sees the pair's true difference through noise of its own, and is as sure as what it sees."""
    chance, judgments = random.Random(case.id), []
    difference = chance.expovariate(0.55)
    for judge, (insight, _) in JUDGES.items():
        seen = insight * difference + chance.gauss(0, 1)
        verdict, confidence = case.opinion(mistaken=seen < 0)["verdict"], round(1 / (1 + exp(-abs(seen))), 3)
        judgments.append({"judge": judge, "model": f"simulated-{judge}", "verdict": verdict, "confidence": confidence})
    return judgments
