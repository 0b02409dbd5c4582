import random

import pytest

from review.decisions import routing


@pytest.fixture(autouse=True)
def _seeded_draws(db, monkeypatch):
    monkeypatch.setattr(routing, "draws", random.Random(1))
