from math import log

import pytest

from review.cases.slices import Traits
from review.judges.judgments import Vote
from review.routing.risk import Adviser, RiskFormula, RiskInput
from review.routing.rules import Ballot, Facts
from review.routing.scoring import advice_on, assess, inputs_of

SECOND = {7: Adviser(name="second", model="m")}


def vote(verdict, order="ab", pk=0, **more):
    return Vote(pk, order, 0, verdict, **more)


def known(own, advice, advisers=SECOND, margins=None):
    facts = Facts(Traits("law", hard_types=["x"], verdict=own[0].verdict), True, True, Ballot(own), lengths=(9, 99))
    return facts, advice_on(0, advisers, {(0, 7): advice}), margins or {}


def formula(*terms, cuts):
    return RiskFormula(judge_id=1, advisers=SECOND, intercept=-2, inputs=terms, cuts=cuts)


def test_inputs_mean_what_stored_rules_were_fitted_on():
    own = [vote("b", pk=1, confidence=0.9, evidence_found=True), vote("b", "ba", pk=2, evidence_found=False)]
    advice = [vote("b", pk=3, confidence=1.0), vote("a", "ba", pk=4, confidence=0.8)]
    margins = {1: -0.5, 3: -1, 4: 0.5, 5: 0.2}
    full, bare = (inputs_of(*known(*case, margins=margins)) for case in ((own, advice), ([vote("tie", pk=5)], [])))
    alike = {"domain:law": 1, "hard_type:x": 1, "length": log(100)}
    assert full == pytest.approx(
        alike
        | {"verdict:b": 1, "length_ratio": log(10), "quotes_found": 1, "quotes_not_found": 1}
        | {"confidence": log(9), "margin": 0.5}
        | {"agrees:7": 0.5, "confidence:7": (log(999) - log(4)) / 2, "margin:7": 0.25}
    )
    assert bare == pytest.approx(alike | {"verdict:tie": 1, "no_confidence": 1, "margin": -0.2})


def test_an_adviser_is_heard_only_in_full_and_from_its_own_model():
    both = [vote("a", served_model="m"), vote("a", "ba")]
    ballots = [both, [], both[:1], [*both, vote(None)], [*both, vote("a", served_model="other")]]
    strict = {7: Adviser(name="second", model="m", both_orders=True)}
    heard = ["agrees:7" in inputs_of(*known([vote("a")], advice, strict)) for advice in ballots]
    assert heard == [True, False, False, False, False]


def test_an_adviser_that_stops_giving_its_confidence_makes_no_case_look_safer():
    rule = formula(RiskInput(name="confidence:7", slope=-1, centre=2, low=-3, high=5), cuts={"pass": 0})
    cases = [([vote("pass")], [vote("pass", confidence=each)]) for each in (0.9, 0.1, None, 0.001)]
    sure, unsure, silent, worst = (assess(rule, *known(*case)).chance for case in cases)
    assert sure < unsure < silent == worst


def test_a_verdict_without_a_cut_is_risky_and_causes_name_what_raised_the_risk():
    rule = formula(RiskInput(name="agrees:7", slope=-5, centre=0.8, low=0, high=1), cuts={"pass": 0})
    passed, failed = [vote("pass")], [vote("fail")]
    cases = (passed, passed), (passed, failed), (passed, []), (failed, failed)
    risks = [assess(rule, *known(*case)) for case in cases]
    assert [(risk.over_cut, list(risk.causes)) for risk in risks] == [
        (False, []),
        (True, ["second disagrees"]),
        (True, ["second gave no verdict, or came from another model"]),
        (True, []),
    ]
