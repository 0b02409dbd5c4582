import pytest

from benchmarks.falls import simulate
from calibration.stats.falls import JudgedDays, Verdicts, Where, allowed_error, same_mix


def confirmed(scene, runs, days=0):
    return [each for seed in range(runs) for each in simulate(scene, seed, days) if each.state == "confirmed"]


@pytest.mark.parametrize("scene", ["steady", "a new, stricter judge", "a shifted mix"])
def test_what_is_no_fall_is_not_even_suspected(scene):
    assert [each for seed in range(3) for each in simulate(scene, seed, days=49)] == []


def test_people_confirm_a_real_fall_and_not_a_judges_own():
    assert confirmed("the judge turns strict", 5, days=40) == []
    found = confirmed("billing falls 50 points", 5)
    assert [(each.where.domain, each.labels < 200) for each in found] == [("billing", True)] * 5


@pytest.mark.parametrize(("fallen", "named"), [("a", ["a"]), ("ab", ["a", "b"]), ("abcd", [None])])
def test_a_fall_is_named_once_and_as_narrowly_as_fits(fallen, named):
    rows = [
        Verdicts(day, domain, "v2" if day >= 7 else "v1", 1, key, 40 if domain in fallen and day >= 7 else 90, 100, 100)
        for day in range(10)
        for domain in "abcd"
        for key in ("", "grounding")
    ]
    found = JudgedDays(rows, ["v1", "v2"]).suspicions()
    assert [(each.where, each.since) for each in found] == [(Where(domain), 7) for domain in named]


def test_the_two_sides_of_a_check_have_one_mix_of_domains():
    before = dict(enumerate(["easy"] * 900 + ["hard"] * 100))
    after = dict(enumerate(["easy"] * 40 + ["hard"] * 150 + ["new"] * 10, 1000))
    kept = same_mix(before, after, seed=1)
    assert [sorted((before | after)[case] for case in side) for side in kept] == [
        ["easy"] * 200 + ["hard"] * 100,
        ["easy"] * 40 + ["hard"] * 20,
    ]


def test_a_years_suspicions_share_five_percent():
    assert 0.049 < sum(map(allowed_error, range(1, 1000))) < 0.05
