import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks.ranking import FAVOURITE, TRUTH, Scene, coverage, play
from calibration.stats.pass_rate import Alike
from calibration.stats.strengths import POINTS, Game, strengths


def test_with_every_game_labelled_it_is_the_logistic_regression_on_who_met():
    games = play(Scene(3000, 1), seed=0)
    design = [[(game.a == name) - (game.b == name) for name in TRUTH][:-1] for game in games]
    fit = sm.GLM([POINTS[game.people] for game in games], np.array(design, float), sm.families.Binomial()).fit()
    expected = np.append(fit.params, 0)
    assert [each.score for each in strengths(games)] == pytest.approx(expected - expected.mean(), abs=0.005)


@pytest.mark.parametrize("scene", [Scene(300, 1), Scene(600, 0.25, 0.5), Scene(600, 0.25, 0.5, losses_wait=True)])
def test_the_intervals_cover_the_truth(scene):
    covered, width = coverage(scene, runs=50)
    assert (np.mean(list(covered.values())) >= 0.93, covered[FAVOURITE] >= 0.9, width < 2.5) == (True, True, True)


def test_an_unbeaten_model_has_a_finite_score_and_three_games_prove_nothing():
    first, second = strengths([Game("x", "y", "a", "a", Alike(0, True, True, question=n)) for n in range(3)])
    assert (first.model, 0 < first.score < 5, first.low < second.high) == ("x", True, True)
