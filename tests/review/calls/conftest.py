import pytest

from tests.vendor import Vendor


@pytest.fixture
def vendor(monkeypatch):
    monkeypatch.setattr("review.calls.runner.FIRST_BACKOFF_SECONDS", 0.01)
    with Vendor(lambda shown: "pass") as vendor:
        yield vendor
