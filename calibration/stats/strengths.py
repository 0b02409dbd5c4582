"""Bradley-Terry strengths of models, as people's verdicts would give them.

Each game's result is the pass rate's prediction for its stratum, corrected by its label if it has one that counts.
The corrections fall on the models that played, so a judge that favours one of them moves nothing.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from calibration.stats.pass_rate import Alike, stratify
from calibration.stats.ranking import Floats

POINTS = {"a": 1.0, "tie": 0.5, "b": 0.0}
PRIOR_PRECISION = 0.05  # Worth a fifth of a game. It keeps an unbeaten model's strength finite.
STRONGEST = 10.0


class Game(NamedTuple):
    a: str
    b: str
    judge: str | None
    people: str | None
    case: Alike

    def as_seen_by(self, model: str) -> Alike:
        """It passes if people prefer this model's answer."""
        won = self.people == ("a" if model == self.a else "b")
        return self.case._replace(passed=won if self.people else None)


class Strength(NamedTuple):
    model: str
    group: int  # Models that a chain of games connects. The largest is 1.
    score: float  # The log-odds of beating a model of the group's mean strength.
    low: float
    high: float
    games: int
    labels: int


class _Results(NamedTuple):
    """For each game, in answer A's points."""

    corrected: Floats
    expected: Floats  # Its label, or else its stratum's mean.
    noise: Floats  # The variance that labelling only a sample adds.
    waiting: Floats  # How many games it stands for, if it waits for a label.
    counts: Floats  # 1 if it has a label that counts.


def _results(games: Sequence[Game]) -> _Results:
    found = _Results(*np.zeros((5, len(games))))
    for stratum in stratify(game.case._replace(question=place) for place, game in enumerate(games)):
        places: list[Any] = [each.question for each in stratum.groups]
        asked: list[Any] = [each.question for each in stratum.groups if stratum.asks_for(each)]
        labels = {place: POINTS[verdict] for place in asked if (verdict := games[place].people)}
        found.waiting[[place for place in asked if place not in labels]] = stratum.size / stratum.asked
        if not labels:
            found.corrected[places] = found.expected[places] = [POINTS[games[at].judge or "tie"] for at in places]
            continue
        labelled, points = list(labels), np.array(list(labels.values()))
        mean, stands_for = points.mean(), stratum.size / len(points)
        # With one more win and one more loss, so that a few equal labels never look like certainty.
        spread = np.var([*points, 0, 1])
        found.corrected[places] = found.expected[places] = mean
        found.noise[places] = spread * stands_for
        found.corrected[labelled], found.expected[labelled] = mean + (points - mean) * stands_for, points
        found.noise[labelled], found.counts[labelled] = spread * (stands_for - 1), 1
    return found


def strengths(games: Sequence[Game]) -> list[Strength]:
    """Group by group, the best first. The 95% intervals are about the models, and not only these games."""
    from scipy import sparse
    from scipy.special import expit, stdtrit

    if not games:
        return []
    models, sides = np.unique([[game.a for game in games], [game.b for game in games]], return_inverse=True)
    rows, signs = np.tile(np.arange(len(games)), 2), np.repeat([1.0, -1.0], len(games))
    design = sparse.csr_array((signs, (rows, sides.ravel())))
    weights, results = np.array([game.case.weight for game in games]), _results(games)
    weights = weights / weights.mean()
    prior = PRIOR_PRECISION * np.eye(len(models))

    def summed(values: Floats) -> Floats:
        return (design.T @ design.multiply(values[:, None])).toarray()

    scores = np.zeros(len(models))
    for _ in range(100):  # Newton's method, in steps of at most 1.
        chances = expit(design @ scores)
        inverse = np.linalg.inv(summed(weights * chances * (1 - chances)) + prior)
        step = inverse @ (design.T @ (weights * (results.corrected - chances)) - prior @ scores)
        scores += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break

    component = sparse.csgraph.connected_components(design.T @ design, directed=False)[1]
    together = component[:, None] == component
    effect = (np.eye(len(models)) - together / together.sum(1)) @ inverse
    # Games on one input count as one observation. Where labels are few, the variance to expect is the safer figure.
    numbers: dict[Any, int] = {}
    questions = [numbers.setdefault(game.case.question, len(numbers)) for game in games]
    by_question = sparse.csr_array((weights * (results.corrected - chances), (questions, rows[: len(games)]))) @ design
    expected = summed(weights**2 * ((results.expected - chances) ** 2 + results.noise))
    seen = (by_question.T @ by_question).toarray()
    variance = np.max([np.diag(effect @ (each + prior) @ effect.T) for each in (seen, expected)], axis=0)
    played, labels = abs(design).sum(0), abs(design).T @ results.counts
    half = stdtrit(np.maximum(labels - 1, 1), 0.975) * np.sqrt(variance)

    # A game that waits for its label may have ended either way.
    waits = results.waiting > 0
    pull, mean = design[waits] @ effect.T * (weights * results.waiting)[waits, None], results.expected[waits, None]
    if_won, if_lost = pull * (1 - mean), -pull * mean
    low, high = scores - half + np.minimum(if_won, if_lost).sum(0), scores + half + np.maximum(if_won, if_lost).sum(0)

    groups = {each: number for number, (each, _) in enumerate(Counter(component).most_common(), 1)}
    figures = np.clip([scores, low, high], -STRONGEST, STRONGEST).T.tolist()
    found = [
        Strength(str(name), groups[component[at]], score, least, most, int(played[at]), int(labels[at]))
        for at, (name, (score, least, most)) in enumerate(zip(models, figures, strict=True))
    ]
    return sorted(found, key=lambda each: (each.group, -each.score))
