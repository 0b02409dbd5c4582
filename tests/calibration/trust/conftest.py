import random

import pytest

from review.routing import actions


@pytest.fixture(autouse=True)
def _seeded_draws(db, monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))
