import pytest

from tests import builders as b
from tests.receiver import receiving


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


@pytest.fixture
def ws(db):
    return b.workspace(raters=1)


@pytest.fixture
def admin(ws):
    return b.member(ws, "admin")
