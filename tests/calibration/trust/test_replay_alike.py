import random

from calibration.stats.certification import CONFIDENCE_GRID
from calibration.trust.replay import group_alike
from review.cases.slices import Traits
from review.judges.judgments import Vote
from review.routing.policy import OPTIONAL_RULES, RoutingPolicy
from review.routing.risk import Risk
from review.routing.rules import Ballot, Facts, reasons_for


def any_facts(chance, case):
    def ballot():
        verdict, confidence = chance.choice(["pass", "pass", "fail"]), chance.choice([0.7, 0.73, chance.random()])
        vote = Vote(case, "ab", 0, verdict, confidence=confidence, evidence_found=chance.random() < 0.9)
        return Ballot([vote], sure_from={"pass": 0.65, "fail": 0.3})

    risk = Risk(chance.random(), chance.random() < 0.1)
    return Facts(Traits(), False, chance.random() < 0.9, ballot(), [ballot()], lengths=(case, 0), risk=risk)


def test_cases_that_are_replayed_as_one_have_the_same_reasons_under_every_replayed_policy():
    chance, tried = random.Random(1), RoutingPolicy(min_confidence=0.73, risk_rule=1)
    facts = {case: any_facts(chance, case) for case in range(1000)}
    groups = list(group_alike(facts, tried))
    assert sorted(case for group in groups for case in group) == list(facts)
    assert len(groups) < len(facts) / 3
    for least in (None, 0.73, *CONFIDENCE_GRID):
        policy = tried.model_copy(update={rule: chance.random() < 0.5 for rule in OPTIONAL_RULES})
        policy = policy.model_copy(update={"min_confidence": least})
        for group in groups:
            assert len({tuple(reasons_for(facts[case], policy, None)) for case in group}) == 1
