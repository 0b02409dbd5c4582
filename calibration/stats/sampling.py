"""Drawing a set of cases. Blind audits are drawn otherwise: each case keeps the draw that it got when it was routed."""

import random
from collections.abc import Iterable


def draw(ids: Iterable[int], size: int, *, seed: int | None = None) -> list[int]:
    """`size` of them at random, or all if there are fewer, in ascending order. One seed always gives the same."""
    pool, chance = sorted(ids), random if seed is None else random.Random(seed)
    return sorted(chance.sample(pool, min(size, len(pool))))
