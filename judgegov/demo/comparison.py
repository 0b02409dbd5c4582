"""The pairwise story: the vendor changes the model silently, and the restart awaits the visitor's signature."""

import random
from functools import partial

from calibration.bias.actions import start_bias_audit
from calibration.governance.fixed_sets import choose_fixed_set
from calibration.governance.restart import request_restart, restart_status, sign_restart, start_restart_audit
from calibration.governance.upkeep import advance_workspace
from calibration.trust.summary import refresh
from judgegov.base.access.models import Role
from judgegov.base.access.roles import OPERATOR
from judgegov.demo.cases import Known, Record, dice, patterned, written
from judgegov.demo.stage import DAYS, Clock, Stage
from judgegov.workspaces.actions import create_workspace
from review.routing.policy import RoutingPolicy

LIVE, SUCCESSOR = "compare-v1", "compare-v2"
MODELS = {LIVE: "simulated-judge-latest", SUCCESSOR: "simulated-judge-2"}
UPDATE_DAY = 6


def play(clock: Clock) -> None:
    clock.set(days_ago=DAYS)
    policy = RoutingPolicy(audit_rate=0.15)
    workspace = create_workspace(
        actor=OPERATOR,
        slug="demo-pairs",
        name="Model comparison",
        kind="pairwise",
        judge=LIVE,
        policy=policy,
        is_demo=True,
    )
    stage, as_it_was = Stage(workspace, clock), partial(_judgments, judge=LIVE)
    gold = stage.send_gold(_cases("launch-", 120), as_it_was)
    choose_fixed_set(actor=stage.owner, workspace=workspace, source=gold)
    stage.calibrate(LIVE)
    for kind in ("position", "length"):
        start_bias_audit(actor=stage.owner, judge=stage.judge(LIVE), kind=kind, gold_version=gold)
    for day in range(DAYS - 2, UPDATE_DAY, -5):
        clock.set(days_ago=day)
        stage.send_run(LIVE, as_it_was)
        stage.send(_cases(f"pair-{DAYS - day:02}", 24), as_it_was)
        stage.work_the_queue()

    clock.set(days_ago=UPDATE_DAY)
    stage.send_run(LIVE, partial(_judgments, judge=LIVE, first_place_rate=0.35))
    _prepare_restart(stage)

    clock.set(days_ago=0)
    stage.send(written("pairwise"), _side_by_side)
    stage.leave_first_ratings()
    refresh(workspace)


def _prepare_restart(stage: Stage) -> None:
    workspace, successor = stage.workspace, partial(_judgments, judge=SUCCESSOR)
    stage.clock.set(days_ago=UPDATE_DAY - 2)
    stage.send(_cases(f"pair-{DAYS - UPDATE_DAY + 2}", 60), _side_by_side)
    request_restart(
        actor=stage.owner,
        judge=stage.judge(SUCCESSOR),
        cause="The vendor pointed its “latest” name at a new model without notice, and our prompt made that model "
        "favour the answer shown first. The successor is pinned to the new model and has a revised prompt.",
        impacts=["low", "medium"],
        vendor_update=True,
    )
    start_restart_audit(actor=stage.owner, workspace=workspace)
    for _ in range(2):  # The first run is the successor's reference.
        stage.send_run(SUCCESSOR, successor)
    stage.work_the_queue()
    advance_workspace(workspace)
    stage.clock.set(days_ago=1)
    evidence = restart_status(workspace).evidence
    sign_restart(actor=stage.owner, workspace=workspace, evidence=evidence, role=Role.EVALUATION_OWNER)


def _cases(prefix: str, count: int) -> list[Known]:
    domains = dice.choices(["billing", "cards", "accounts", "loans"], k=count)
    return [patterned(f"{prefix}{number:03}", domain, pairwise=True) for number, domain in enumerate(domains)]


def _side_by_side(case: Known) -> list[Record]:
    return _judgments(case, judge=LIVE, first_place_rate=0.35) + _judgments(case, judge=SUCCESSOR)


def _judgments(case: Known, *, judge: str, first_place_rate: float = 0.04) -> list[Record]:
    """Mostly right. Now and then it picks whichever answer it saw first, or the wrong one both times."""
    slip, judgments = random.Random(f"{judge} {case.id}").random(), []
    for order in ("ab", "ba"):
        mistaken = order[0] != case.truth["verdict"] if slip < first_place_rate else slip > 0.98
        judgments.append({"judge": judge, "model": MODELS[judge], "order": order, **case.opinion(mistaken=mistaken)})
    return judgments
