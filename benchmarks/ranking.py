"""How often the ranking's intervals cover the true strengths, in seeded simulations.

uv run python -m benchmarks.ranking --runs 300

Five models meet uneven opponents, and the judge is wrong on one game in ten.
"""

from typing import NamedTuple

import click
import numpy as np

from calibration.stats.pass_rate import Alike
from calibration.stats.strengths import Game, strengths

TRUTH = {"first": 1.0, "second": 0.5, "third": 0.0, "fourth": -0.5, "fifth": -1.0}
MEETINGS = {(0, 1): 0.3, (1, 2): 0.1, (2, 4): 0.3, (2, 3): 0.1, (3, 4): 0.1, (0, 3): 0.1}
FAVOURITE, TIES = "fourth", 0.1


class Scene(NamedTuple):
    games: int
    labelled: float
    favour: float = 0.0  # The share of its favourite's games that the judge gives to it unread.
    losses_wait: bool = False  # Half of the favourite's losses are still in the queue.


SCENES = {
    "all labelled": Scene(600, 1),
    "a tenth labelled": Scene(2000, 0.1),
    "a tenth labelled, a favourite": Scene(2000, 0.1, 0.5),
    "about 40 labels, a favourite": Scene(800, 0.05, 0.5),
    "a favourite whose losses wait": Scene(2000, 0.1, 0.5, losses_wait=True),
}


def play(scene: Scene, seed: int) -> list[Game]:
    chance, names, pairs, games = np.random.default_rng(seed), list(TRUTH), list(MEETINGS), []
    met = chance.choice(len(pairs), scene.games, p=list(MEETINGS.values()))
    for number, (swap, luck, slip, bias, draw, late) in enumerate(chance.random((scene.games, 6)).tolist()):
        a, b = (names[each] for each in pairs[met[number]][:: 1 if swap < 0.5 else -1])
        expected = 1 / (1 + np.exp(TRUTH[b] - TRUTH[a]))
        truth = "a" if luck < expected - TIES / 2 else "tie" if luck < expected + TIES / 2 else "b"
        liked = {a: "a", b: "b"}.get(FAVOURITE)
        said = liked if liked and bias < scene.favour else truth if slip > 0.1 else "b" if truth == "a" else "a"
        drawn = draw < scene.labelled
        waits = scene.losses_wait and liked not in (None, truth) and late < 0.5
        people = truth if drawn and not waits else None
        games.append(
            Game(a, b, said, people, Alike(said == "a", drawn, people == "a" if people else None, 1, 1, number))
        )
    return games


def coverage(scene: Scene, runs: int) -> tuple[dict[str, float], float]:
    """For each model the share of runs whose interval holds its strength, and the intervals' median width."""
    found = [each for seed in range(runs) for each in strengths(play(scene, seed))]
    covered = [each.model for each in found if each.low <= TRUTH[each.model] <= each.high]
    return {name: covered.count(name) / runs for name in TRUTH}, float(np.median([x.high - x.low for x in found]))


@click.command()
@click.option("--runs", default=300)
def main(runs: int) -> None:
    for name, scene in SCENES.items():
        covered, width = coverage(scene, runs)
        mean = np.mean(list(covered.values()))
        click.echo(f"{name}: {mean:.1%} covered, {covered[FAVOURITE]:.1%} for the favourite, width {width:.2f}")


if __name__ == "__main__":
    main()
