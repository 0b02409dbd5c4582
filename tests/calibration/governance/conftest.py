import pytest

from tests.calibration.governance.scenes import Scene


@pytest.fixture
def scene(db):
    return Scene()
