import pytest

from tests.review.traces.app import App


@pytest.fixture
def app():
    return App()
