import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import mannwhitneyu, norm

from calibration.stats import risk
from calibration.stats.certification import Target
from calibration.stats.ranking import auroc
from calibration.stats.risk import ErrorLimit, JudgedCase, RiskTable, fit_regression, hold_out, weigh_advisers


def table_of(values, wrong, copies=None, owners=None):
    cases = [
        JudgedCase({f"x{place}": value for place, value in enumerate(row)}, (), bool(own), 1.0, copy)
        for row, own, copy in zip(values, wrong, range(len(wrong)) if copies is None else copies, strict=True)
    ]
    return RiskTable.of(cases, owners or {})


def test_auroc_is_the_mann_whitney_share_and_its_interval_covers():
    chance, truth, covered = np.random.default_rng(1), norm.cdf(1 / 2**0.5), 0
    for _ in range(400):
        positive = chance.random(200) < 0.2
        scores = np.round(chance.normal(positive), 2)
        found = auroc(scores, positive)
        covered += found.low <= truth <= found.high
    pairs = positive.sum() * (~positive).sum()
    assert found.value == pytest.approx(mannwhitneyu(scores[positive], scores[~positive]).statistic / pairs)
    assert covered >= 0.92 * 400
    assert auroc([1, 2], [True, True]) is None


def test_without_its_penalty_the_regression_is_statsmodels_weighted_one(monkeypatch):
    monkeypatch.setattr(risk, "PENALTY", 1e-9)
    chance = np.random.default_rng(2)
    values, weights = chance.normal(3, [1, 20], (500, 2)), chance.choice([1.0, 20.0], 500)
    wrong = chance.random(500) < expit(values[:, 0] - 4)
    theirs = sm.GLM(wrong, sm.add_constant(values), sm.families.Binomial(), freq_weights=weights).fit()
    assert expit(fit_regression(values, wrong, weights).scores(values)) == pytest.approx(theirs.fittedvalues, abs=1e-3)


def test_coin_tosses_show_no_signal_even_when_each_case_has_copies():
    chance = np.random.default_rng(3)
    for _ in range(20):
        copies = np.repeat(np.arange(80), 3)
        values, wrong = chance.normal(size=(80, 25)), chance.random(80) < 0.3
        assert not hold_out(table_of(values[copies], wrong[copies], copies)).has_signal


def test_a_missing_input_never_lowers_a_score():
    chance = np.random.default_rng(4)
    values = chance.normal(size=(300, 4))
    wrong = chance.random(300) < expit(values @ [1, -1, 0.2, 0] - 1)
    # Where it was missing in the fit, the judge was always right.
    values[~wrong & (chance.random(300) < 0.3), 0] = np.nan
    fitted, new = fit_regression(values, wrong, np.ones(300)), chance.normal(0, 5, (1000, 4))
    assert (fitted.scores(np.where(chance.random(new.shape) < 0.3, np.nan, new)) >= fitted.scores(new) - 1e-9).all()


def test_the_dear_adviser_goes_when_a_cheap_one_says_the_same():
    chance = np.random.default_rng(5)
    doubt = chance.normal(size=600)
    values = np.column_stack([doubt, doubt + chance.normal(0, 0.05, 600), chance.normal(size=600)])
    table = table_of(
        values, chance.random(600) < expit(2.5 * doubt - 3), owners={"x0": "dear", "x1": "cheap", "x2": "noise"}
    )
    assert weigh_advisers(
        table, {"dear": 9, "cheap": 1, "noise": 2}, {"": ErrorLimit(0.05)}, tolerance=30
    ).cheapest == ["cheap"]


def test_a_fitted_rule_that_errs_at_the_limit_is_certified_in_at_most_one_run_of_twenty():
    """Each run fits its own rule. Its limit is then the rule's true error, and audits are looked at after each one."""
    chance, certified, runs = np.random.default_rng(6), 0, 0

    def traffic(cases):
        values = chance.normal(size=(cases, 3))
        return values, expit(values @ [1.5, 1, 0] - 2)

    for _ in range(10):
        values, risks = traffic(400)
        table = table_of(values, chance.random(400) < risks)
        cut = hold_out(table).cuts({"": ErrorLimit(0.1)})[""]
        values, risks = traffic(50_000)
        kept = risks[fit_regression(table.values, table.wrong, table.weights).scores(values) <= cut]
        target, most_errors = Target(float(kept.mean()), 0.05), [-1]
        for audits in range(1, 1001):
            most_errors.append(most_errors[-1] + target.certifies(most_errors[-1] + 1, audits))
        errors = np.cumsum(chance.random((1000, 1000)) < chance.choice(kept, (1000, 1000)), axis=1)
        certified, runs = certified + (errors <= most_errors[1:]).any(axis=1).sum(), runs + len(errors)
    assert certified <= 0.05 * runs
