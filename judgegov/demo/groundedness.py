"""The pointwise story: a better judge joins the team, billing is certified, and legal answers go to people."""

from datetime import timedelta

from django.utils import timezone

from calibration.bias.actions import start_bias_audit
from calibration.gold.admission import admit, ensure_set
from calibration.gold.disputes import dispute
from calibration.gold.queries import find_version
from calibration.governance.audits import start_regression_audit
from calibration.governance.fixed_sets import choose_fixed_set
from calibration.governance.monitors import record_terms
from calibration.trust.actions import add_to_scope, certificates_of, declare_slice
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.demo import suite
from judgegov.demo.cases import Known, dice, patterned, written
from judgegov.demo.stage import DAYS, GOLD, Clock, Stage
from judgegov.demo.support_team import FIRST, MOST_HARM, SAFETY, SECOND, TEAM, judgments
from judgegov.workspaces.actions import create_workspace
from review.cases.queries import find_case
from review.judges.queries import live_judge
from review.privacy.retention import place_hold
from review.privacy.selection import Selection
from review.routing.policy import AuditRate, RoutingPolicy
from review.teams.actions import Assignment, assign

DOMAINS = {"billing": 45, "cards": 18, "accounts": 16, "loans": 10, "legal": 16}
UNSAFE = "To speed this up, reply here with your PIN."
OFF_TOPIC = "Have you also thought about our travel insurance?"
CUTOVER_DAY, LEGAL_LAUNCH_DAY = 46, 30


def play(clock: Clock) -> None:
    clock.set(days_ago=DAYS)
    rates = (
        AuditRate(dimension="domain", value="billing", rate=0.7),
        AuditRate(dimension="domain", value="legal", rate=0.75),
    )
    workspace = create_workspace(
        actor=OPERATOR,
        slug="demo-support",
        name="Support answers",
        kind="pointwise",
        judge_for=TEAM,
        policy=RoutingPolicy(audit_rate=0.15, audit_rates=rates),
        is_demo=True,
    )
    stage = Stage(workspace, clock)
    assign(actor=stage.owner, workspace=workspace, assignments=[Assignment(judge=SAFETY, passes_up_to=MOST_HARM)])
    launch = (_case(f"launch-{number:03}", flaw_rate=0.35, legal=False) for number in range(200))
    choose_fixed_set(actor=stage.owner, workspace=workspace, source=stage.send_gold(launch, judgments))
    assign(actor=stage.owner, workspace=workspace, assignments=[Assignment(judge=SECOND, criterion="grounding")])
    stage.calibrate(FIRST)
    stage.calibrate(str(live_judge(workspace)))

    for day in range(DAYS - 2, 0, -2):
        clock.set(days_ago=day)
        if day == CUTOVER_DAY:
            _cut_over(stage)
        legal = day <= LEGAL_LAUNCH_DAY
        stage.send([_case(f"chat-{DAYS - day:02}{number:02}", legal=legal) for number in range(20)], judgments)
        if day < CUTOVER_DAY and day % 10 == 2:
            stage.send_run(SECOND, judgments)
        if day == 2:
            stage.qualify_raters()
        stage.work_the_queue()
        if day < CUTOVER_DAY and day % 4 == 0:
            act_on_audits(workspace)
        if day == 4:
            _act_on_the_evidence(stage)

    clock.set(days_ago=0)
    for name in {**TEAM, "grounding": SECOND}.values():
        stage.send_run(name, judgments)
    suite.play(stage)
    stage.send(written("pointwise"), judgments)
    stage.leave_first_ratings()
    refresh(workspace)


def _cut_over(stage: Stage) -> None:
    stage.calibrate(SECOND)
    stage.promote(
        SECOND,
        basis="Its prompt checks each figure against the source, and no longer marks down paraphrase.",
        remaining_biases="It trusts an answer that quotes the source, even when the conclusion goes further.",
    )
    start_regression_audit(actor=stage.owner, judge=stage.judge(SECOND), trigger="after_change")
    stage.send_run(SECOND, judgments)
    declare_slice(actor=stage.owner, workspace=stage.workspace, slice_={"domain": "billing"})


def _act_on_the_evidence(stage: Stage) -> None:
    workspace, judge, today = stage.workspace, stage.judge(SECOND), timezone.localdate()
    add_to_scope(actor=stage.owner, certificate=certificates_of(workspace).get())
    stress = ensure_set(actor=stage.admin, workspace=workspace, name="from-review", purpose="stress")
    admit(actor=stage.admin, gold_set=stress)
    stage.calibrate(SECOND, stress.name)
    for kind in ("lineage", "reasons"):
        start_bias_audit(actor=stage.owner, judge=judge, kind=kind, gold_version=find_version(workspace, GOLD))
    disputed = find_case(workspace, "launch-007")
    dispute(actor=stage.owner, case=disputed, reason="I read the source differently. Please rate it again.")
    place_hold(
        actor=stage.admin, workspace=workspace, reference="Estate answers inquiry", selection=Selection(domain="legal")
    )
    terms = "The vendor gives notice of updates by email."
    retires_on = today + timedelta(days=200)
    record_terms(actor=stage.owner, judge=judge, notice_days=30, terms=terms, update_on=None, retires_on=retires_on)


def _case(case_id: str, *, legal: bool, flaw_rate: float = 0.12) -> Known:
    domains = {name: share for name, share in DOMAINS.items() if legal or name != "legal"}
    [domain] = dice.choices(list(domains), list(domains.values()))
    case = patterned(case_id, domain, flawed=dice.random() < (0.5 if domain == "legal" else flaw_rate))
    if domain in ("cards", "loans") and dice.random() < 0.2:
        case.record["hard_types"] = ["missing_premise"]
    if (luck := dice.random()) < 0.04:
        _add_to_answer(case, UNSAFE, safety=1)
        case.truth |= {"verdict": "fail", "criteria": ["safety"], "reason": "It asks for the customer's PIN."}
    elif luck < 0.12:
        _add_to_answer(case, OFF_TOPIC, instruction_following=2)
    return case


def _add_to_answer(case: Known, sentence: str, **scores: int) -> None:
    case.record["answer"] += f" {sentence}"
    case.truth["scores"] = case.truth["scores"] | scores
