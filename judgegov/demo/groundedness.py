"""The pointwise story: a better judge takes over, billing is certified, and legal answers go to people."""

import random
from datetime import timedelta

from django.utils import timezone

from calibration.bias.actions import start_audit as start_bias_audit
from calibration.gold.admission import admit, ensure_set
from calibration.gold.disputes import dispute
from calibration.gold.queries import find_version
from calibration.governance.audits import start_audit
from calibration.governance.fixed_sets import choose_fixed_set
from calibration.governance.monitors import record_terms
from calibration.trust.actions import add_to_scope, certificates_of, declare_slice
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.demo.cases import Known, Record, dice, patterned, written
from judgegov.demo.stage import DAYS, GOLD, Clock, Stage
from judgegov.workspaces.actions import create_workspace
from review.cases.queries import find_case
from review.privacy.retention import place_hold
from review.privacy.selection import Selection
from review.routing.policy import AuditRate, RoutingPolicy

FIRST, SECOND = "grounded-v1", "grounded-v2"
DOMAINS = {"billing": 45, "cards": 18, "accounts": 16, "loans": 10, "legal": 16}
CUTOVER_DAY, LEGAL_LAUNCH_DAY = 46, 30


def play(clock: Clock) -> None:
    clock.set(days_ago=DAYS)
    rates = (
        AuditRate(dimension="domain", value="billing", rate=0.7),
        AuditRate(dimension="domain", value="legal", rate=0.9),
    )
    workspace = create_workspace(
        actor=OPERATOR,
        slug="demo-support",
        name="Support answers",
        kind="pointwise",
        judge=FIRST,
        policy=RoutingPolicy(audit_rate=0.15, audit_rates=rates),
        is_demo=True,
    )
    stage = Stage(workspace, clock)
    launch = (_case(f"launch-{number:03}", flaw_rate=0.35, legal=False) for number in range(200))
    choose_fixed_set(actor=stage.owner, workspace=workspace, source=stage.send_gold(launch, _judgments))
    stage.calibrate(FIRST)

    for day in range(DAYS - 2, 0, -2):
        clock.set(days_ago=day)
        if day == CUTOVER_DAY:
            _cut_over(stage)
        legal = day <= LEGAL_LAUNCH_DAY
        stage.send([_case(f"chat-{DAYS - day:02}{number:02}", legal=legal) for number in range(20)], _judgments)
        if day < CUTOVER_DAY and day % 10 == 2:
            stage.send_run(SECOND, _judgments)
        if day == 2:
            stage.qualify_raters()
        stage.work_the_queue()
        if day < CUTOVER_DAY and day % 4 == 0:
            act_on_audits(workspace)
        if day == 4:
            _act_on_the_evidence(stage)

    clock.set(days_ago=0)
    stage.send_run(SECOND, _judgments)
    stage.send(written("pointwise"), _judgments)
    stage.leave_first_ratings()
    refresh(workspace)


def _cut_over(stage: Stage) -> None:
    stage.calibrate(SECOND)
    stage.promote(
        SECOND,
        basis="Its prompt checks each figure against the source, and no longer marks down paraphrase.",
        remaining_biases="It trusts an answer that quotes the source, even when the conclusion goes further.",
    )
    start_audit(actor=stage.owner, judge=stage.judge(SECOND), trigger="after_change")
    stage.send_run(SECOND, _judgments)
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
    return case


def _judgments(case: Known) -> list[Record]:
    """Both judges miss most flaws in legal answers. The first also fails good paraphrases, and misses more."""
    luck, domain = random.Random(case.id), case.record["domain"]
    slip, fails = luck.random(), case.truth["verdict"] == "fail"
    if fails and domain == "legal":
        error_rates = {FIRST: 0.9, SECOND: 0.85}
    elif fails:
        error_rates = {FIRST: 0.03, SECOND: 0 if domain == "billing" else 0.015}
    else:
        error_rates = {FIRST: 0.14, SECOND: 0.02}
    judgments = []
    for judge, error_rate in error_rates.items():
        mistaken = slip < error_rate
        confidence = round(luck.uniform(0.55, 0.9) if mistaken else luck.uniform(0.75, 0.99), 2)
        about = {"judge": judge, "model": "simulated-judge-1", "confidence": confidence}
        judgments.append(about | case.opinion(mistaken=mistaken))
    return judgments
