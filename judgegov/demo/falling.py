"""The quality story: a team that only watches ships a release that breaks its billing answers, and is told."""

import random

from calibration.quality.watching import watch
from calibration.trust.summary import refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.demo.cases import Known, Record, dice, patterned
from judgegov.demo.stage import Clock, Stage, reseed
from judgegov.workspaces.actions import create_workspace
from review.routing.policy import RoutingPolicy

JUDGE = "grounded-v2"
DOMAINS = ("billing", "cards")
DAYS, RELEASE_DAY, CASES_A_DAY = 27, 6, 24


def play(clock: Clock) -> None:
    reseed()  # Its sample is small, so a change to an earlier story could otherwise change its ending.
    clock.set(days_ago=DAYS)
    workspace = create_workspace(
        actor=OPERATOR,
        slug="demo-quality",
        name="Help centre",
        kind="pointwise",
        judge=JUDGE,
        policy=RoutingPolicy(raters=1, audit_rate=0.2, watch_only=True),
        is_demo=True,
    )
    stage = Stage(workspace, clock)
    clock.set(days_ago=0.2)
    stage.send([_case(clock, day, number) for day in range(DAYS, 0, -1) for number in range(CASES_A_DAY)], _judgments)
    watch(workspace)
    while stage.rate_one(stage.raters[0]):
        while stage.rate_one(stage.raters[0]):
            pass
        watch(workspace)
    refresh(workspace)


def _case(clock: Clock, days_ago: int, number: int) -> Known:
    domain, is_new = DOMAINS[number % len(DOMAINS)], days_ago <= RELEASE_DAY
    flaw_rate = 0.62 if is_new and domain == "billing" else 0.1
    case = patterned(f"help-{DAYS - days_ago:02}{number:02}", domain, flawed=dice.random() < flaw_rate)
    case.record |= {"release": "2.4" if is_new else "2.3", "created_at": clock.moment(days_ago).isoformat()}
    return case


def _judgments(case: Known) -> list[Record]:
    mistaken = random.Random(case.id).random() < 0.1
    return [{"judge": JUDGE, "model": "simulated-judge-1", **case.opinion(mistaken=mistaken)}]
