import random

import pytest


@pytest.fixture(autouse=True)
def _seeded_draws(monkeypatch):
    monkeypatch.setattr("review.routing.actions.draws", random.Random(1))
