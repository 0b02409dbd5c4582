import pytest

from judgegov.audit.verification import verify
from tests import builders as b

pytestmark = pytest.mark.django_db


def test_agreement_decides_an_escalated_pair():
    ws = b.workspace("pairwise")
    b.send(ws, [b.pair("p", "a", "b")])
    b.rate_next(b.member(ws, "reviewer"), ws, "b")
    assert b.decision(ws, "p") is None
    b.rate_next(b.member(ws, "reviewer"), ws, "b")
    assert b.decision(ws, "p") == ("b", "people")
    assert verify().problems == []
