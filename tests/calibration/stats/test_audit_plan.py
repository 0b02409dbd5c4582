import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.stats.audit_plan import Segment, plan_audits


def rates(plan):
    return {each.slice: each.rate for each in plan.slices}


def segment(weekly_cases, *slices, certified=False):
    return Segment(weekly_cases, frozenset(slices), certified)


def test_the_slice_that_wins_most_traffic_for_each_audit_is_funded_first():
    segments = [segment(1000, "big"), segment(200, "small"), segment(800, "hopeless")]
    plan = plan_audits(segments, {"small": 100, "big": 200, "hopeless": None}, 120, 0.02)
    assert rates(plan) == {"big": 0.1, "small": 0.02, "hopeless": 0.02}
    assert [each.weeks for each in plan.slices] == pytest.approx([2, 25, None])


def test_what_finishes_one_slice_in_a_week_is_enough_and_the_rest_goes_to_the_next():
    plan = plan_audits([segment(1000, "big"), segment(200, "small")], {"big": 200, "small": 100}, 250, 0.02)
    assert rates(plan) == {"big": 0.2, "small": 0.25}


def test_traffic_that_is_already_certified_wins_nothing():
    segments = [segment(1000, "short", certified=True), segment(100, "short"), segment(500, "legal")]
    plan = plan_audits(segments, {"short": 100, "legal": 100}, 60, 0.02)
    assert rates(plan)["legal"] > rates(plan)["short"] == 0.02


def test_hours_that_no_slice_needs_raise_the_rate_everywhere():
    plan = plan_audits([segment(1000, "big"), segment(1000)], {"big": 200}, 300, 0.02)
    assert (rates(plan), plan.base_rate) == ({"big": 0.2}, 0.1)


def test_the_floor_holds_when_it_is_over_budget():
    plan = plan_audits([segment(1000, "all")], {"all": 79}, 5, 0.02)
    assert (rates(plan), plan.floor_audits) == ({"all": 0.02}, 20)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.builds(Segment, st.floats(1, 5000), st.frozensets(st.sampled_from("abc"))), max_size=6),
    st.fixed_dictionaries(dict.fromkeys("abc", st.none() | st.integers(0, 900))),
    st.floats(0, 3000),
)
def test_a_plan_keeps_its_floor_and_its_budget(segments, needed, budget):
    plan = plan_audits(segments, needed, budget, 0.02)
    chosen = rates(plan)
    spent = sum(
        each.weekly_cases * max((chosen[name] for name in each.slices), default=plan.base_rate) for each in segments
    )
    assert all(0.02 <= rate <= 1 for rate in chosen.values())
    assert spent <= max(budget, 0.02 * sum(each.weekly_cases for each in segments)) + 1e-6
