import pytest

from calibration.stats import regression
from calibration.stats.gates import Result
from calibration.stats.promotion import GateDecision, NotWorse, Thresholds, check_thresholds, compare
from calibration.stats.scoring import JudgeAnswer, Observation, confusion, score

LIMITS = regression.RegressionLimits()


def pointwise(*groups):
    """Observations from (how many, human verdict, judge's verdict[, major])."""
    rows = [row for count, *row in groups for _ in range(count)]
    return [Observation(case, truth, (JudgeAnswer(said),), *major) for case, (truth, said, *major) in enumerate(rows)]


def pair(ab, ba):
    orders = {"ab": ab, "ba": ba}
    return tuple(
        JudgeAnswer(said, order, repeat) for order, calls in orders.items() for repeat, said in enumerate(calls)
    )


def test_a_pair_agrees_only_when_every_order_and_repeat_does():
    votes = [pair("a", "a"), pair("a", "b"), pair("b", "b"), pair("a", [None]), pair("ab", "aa"), ()]
    seen = [Observation(case, "a", of_case) for case, of_case in enumerate(votes)]
    figures = score(seen, pairwise=True)
    assert (figures.agreement.count, figures.missed_failures, figures.no_verdict) == (1, 1, 2)
    assert (figures.reversal_disagreement.count, figures.reversal_disagreement.n) == (2, 4)
    assert confusion(seen) == {("a", "a"): [0], ("a", "split"): [1, 4], ("a", "b"): [2], ("a", "none"): [3, 5]}


def test_silence_on_failing_cases_does_not_pass_the_fpr_gate():
    seen = pointwise((900, "pass", "pass"), (80, "fail", "fail"), (20, "fail", None))
    assert score(seen, pairwise=False).fpr.count == 0
    results = {check.name: check.result for check in check_thresholds(seen, Thresholds(), pairwise=False)}
    assert results == {"agreement": Result.PASS, "fpr": Result.INSUFFICIENT, "fnr": Result.PASS}


@pytest.mark.parametrize(("answered", "agreement"), [(0, Result.INSUFFICIENT), (1, Result.FAIL)])
def test_a_missing_verdict_is_not_reported_as_a_false_pass(answered, agreement):
    seen = pointwise((answered, "pass", "pass"), (200, "pass", None), (100, "fail", None))
    checks = check_thresholds(seen, Thresholds(), pairwise=False)
    assert [check.result for check in checks] == [agreement, Result.INSUFFICIENT, Result.INSUFFICIENT]
    assert not any(check.value for check in checks[1:])


GOOD = pointwise((300, "pass", "pass"), (300, "fail", "fail"))
STRICT = pointwise((260, "pass", "pass"), (40, "pass", "fail"), (300, "fail", "fail"))


def test_leaving_a_slice_out_never_gives_a_pass():
    assert compare(GOOD, STRICT, Thresholds(), pairwise=False).decision == GateDecision.PROMOTE
    assert compare(GOOD, STRICT, Thresholds(), pairwise=False, partial=True).decision == GateDecision.INSUFFICIENT
    assert compare(STRICT, GOOD, Thresholds(), pairwise=False, partial=True).decision == GateDecision.REJECT


def test_one_more_major_miss_rejects_whatever_agreement_did():
    candidate = pointwise((1, "fail", "pass", True), (299, "fail", "fail"), (300, "pass", "pass"))
    baseline = pointwise((1, "fail", "fail", True), (40, "fail", "pass"), (259, "fail", "fail"), (300, "pass", "pass"))
    checks = compare(candidate, baseline, Thresholds(), pairwise=False).checks
    assert checks == {"thresholds": "pass", "beats_baseline": "pass", "no_more_missed_failures": "fail"}


def test_a_baseline_without_judgments_cannot_be_beaten():
    unasked = [Observation(seen.case, seen.truth, ()) for seen in GOOD]
    gate = compare(GOOD, unasked, Thresholds(), pairwise=False)
    assert list(gate.checks.values()) == [Result.PASS, Result.INSUFFICIENT, Result.INSUFFICIENT]
    assert compare(GOOD, GOOD[:1] + unasked[1:], Thresholds(), pairwise=False).decision != GateDecision.PROMOTE


@pytest.mark.parametrize("figure", ["agreement", "fnr"])
def test_an_equal_judge_gets_through_only_as_not_worse(figure):
    route = NotWorse(figure, 0.02)
    assert compare(GOOD, GOOD, Thresholds(), pairwise=False).decision == GateDecision.REJECT
    assert compare(GOOD, GOOD, Thresholds(), pairwise=False, not_worse=route).decision == GateDecision.PROMOTE
    assert compare(STRICT, GOOD, Thresholds(), pairwise=False, not_worse=route).decision == GateDecision.REJECT


def test_noise_is_not_a_position_effect_but_one_call_per_order_cannot_tell():
    noisy = {case: pair("ab", "aa") if case % 2 else pair("aa", "aa") for case in range(100)}
    check = regression.check_position(noisy, LIMITS)
    assert (check.name, check.value, check.result) == ("position_effect", 0, Result.PASS)
    biased = {case: pair("aa", "bb") if case % 4 == 0 else pair("aa", "aa") for case in range(100)}
    assert regression.check_position(biased, LIMITS).result == Result.FAIL
    assert regression.check_position(dict.fromkeys(range(100), pair("a", "b")), LIMITS).name == "reversal_disagreement"


def test_a_steady_criterion_does_not_hide_a_moving_one():
    def run(safety):
        return {case: [JudgeAnswer("pass", scores={"fluency": 1.0, "safety": safety})] for case in range(60)}

    checks = regression.check_scoring_delta(run(1.0), run(0.85), LIMITS)
    assert {c.name: c.result for c in checks} == {"scoring_delta:fluency": "pass", "scoring_delta:safety": "fail"}


def test_a_verdict_only_judge_is_measured_by_changed_verdicts():
    reference = {case: [JudgeAnswer("pass")] for case in range(100)}
    (check,) = regression.check_scoring_delta(
        reference, reference | {0: [JudgeAnswer("fail")], 1: [JudgeAnswer(None)]}, LIMITS
    )
    assert (check.count, check.n, check.result) == (2, 100, Result.PASS)


def test_unresolved_blind_reviews_hold_back_a_pass_but_never_fail_the_judge():
    agreed = pointwise((60, "pass", "pass"))
    assert regression.check_blind_review(agreed, 0, LIMITS).result == Result.PASS
    assert regression.check_blind_review(agreed, 40, LIMITS).result == Result.INSUFFICIENT
    assert regression.check_blind_review(agreed[:30], 0, LIMITS).more == 20


def test_not_worse_rests_only_on_cases_that_the_baseline_judged():
    hardly_asked = GOOD[:1] + [Observation(seen.case, seen.truth, ()) for seen in GOOD[1:]]
    gate = compare(STRICT, hardly_asked, Thresholds(), pairwise=False, not_worse=NotWorse("agreement", 0.03))
    assert (gate.beats_baseline.n, gate.decision) == (1, GateDecision.INSUFFICIENT)


def test_pairs_judged_in_one_order_hold_back_a_pass():
    run = {case: pair("a", "a" if case < 60 else "") for case in range(100)}
    seen = [Observation(case, "a", votes) for case, votes in run.items()]
    for cases, result in ((seen[:60], Result.PASS), (seen, Result.INSUFFICIENT)):
        assert {check.result for check in check_thresholds(cases, Thresholds(), pairwise=True)} == {result}
        assert regression.check_position({each.case: each.votes for each in cases}, LIMITS).result == result
