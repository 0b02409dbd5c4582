"""The guarantees, through the code that routes, thins and counts. The database is left out for speed."""

import random
from collections import Counter

import numpy as np

from calibration.trust.evidence import Cells, Evidence, TrafficCell, kind_of
from calibration.trust.labels import ESCALATED, SAMPLED, LabelGroup
from calibration.trust.policy import TrustPolicy
from calibration.trust.samples import AUDIT, BlindAudits
from calibration.trust.trends import corrected
from review.cases.slices import Traits
from review.judges.judgments import Vote
from review.routing.policy import AuditRate, RoutingPolicy
from review.routing.rules import Ballot, Facts, audit_probability, reasons_for

EASY, TRICKY, HARD = Traits("easy"), Traits("tricky"), Traits("tricky", hard_types=("leap",))


def policy(audit_rate, easy):
    return RoutingPolicy(audit_rate=audit_rate, audit_rates=(AuditRate(dimension="domain", value="easy", rate=easy),))


def test_a_slice_at_the_limit_is_certified_in_at_most_5_percent_of_runs():
    """Its easy half is audited twice as often, so a count without thinning would flatter it."""
    draws, target, runs = random.Random(11), TrustPolicy().target(1, {}), 1000
    rates = {traits: audit_probability(traits, policy(0.5, easy=1)) for traits in (EASY, TRICKY)}
    cells = Cells(TrafficCell(traits, True, 1, rate, 1) for traits, rate in rates.items())
    kinds = {traits: kind_of(traits, 1) for traits in rates}
    certified = unthinned = 0
    for _ in range(runs):
        audits = []
        for number in range(1, 601):
            traits, draw = EASY if draws.random() < 0.5 else TRICKY, draws.random()
            if draw < rates[traits]:
                wrong = traits == TRICKY and draws.random() < 0.1
                audits.append((number, number, kinds[traits], draw, 0, wrong, False, True, False, False))
        drawn = BlindAudits(cells.kinds, np.array(audits, AUDIT))
        certified += Evidence(None, cells, drawn).sample(cells.within({})).ever_certified(target)
        unthinned += drawn.allowed.sample(np.ones(2), 0).ever_certified(target)
    assert 0.01 < certified / runs <= 0.05 < unthinned / runs


def test_the_true_pass_rate_s_interval_covers_the_truth_in_at_least_94_percent_of_runs():
    draws, routing, runs = random.Random(12), policy(0.1, easy=0.3), 400
    pass_rates = {EASY: (0.97, 0.1), TRICKY: (0.7, 0.2), HARD: (0.4, 0.3)}
    kinds = [
        (
            verdict,
            ESCALATED
            if reasons_for(Facts(traits, False, True, Ballot([Vote(1, "ab", 0, verdict)])), routing, None)
            else SAMPLED,
            audit_probability(traits, routing),
            pass_rate,
        )
        for traits, own in pass_rates.items()
        for verdict, pass_rate in zip(("pass", "fail"), own, strict=True)
    ]
    covered = raw_covered = 0
    for _ in range(runs):
        groups, passes = Counter(), 0
        for verdict, stratum, probability, pass_rate in draws.choices(kinds, [40, 5, 30, 10, 12, 3], k=1000):
            truth, drawn = "pass" if draws.random() < pass_rate else "fail", draws.random() < probability
            label = truth if drawn or stratum == ESCALATED else None
            groups[LabelGroup(stratum, stratum == SAMPLED, probability, drawn, verdict, label, 1)] += 1
            passes += truth == "pass"
        found = corrected(None, [(group, "pass", cases) for group, cases in groups.items()])
        covered += found.true.low <= passes / 1000 <= found.true.high
        raw_covered += found.judge.low <= passes / 1000 <= found.judge.high
    assert raw_covered / runs < 0.05
    assert covered / runs >= 0.94
