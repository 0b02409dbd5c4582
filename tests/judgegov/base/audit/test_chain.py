from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record, seal
from judgegov.base.audit.digests import from_ranges, to_ranges
from judgegov.base.audit.models import Link
from judgegov.base.audit.verification import verify
from tests.races import at_once


@pytest.mark.django_db(transaction=True)
def test_an_event_that_commits_after_a_later_one_is_still_sealed():
    with transaction.atomic(), ThreadPoolExecutor(1) as pool:
        early = record(SYSTEM, "early", None, share=0.1)
        [late] = pool.submit(at_once, lambda: record(SYSTEM, "late", None)).result()
        assert sorted(pool.submit(at_once, seal, seal).result()) == [0, 1]
    assert verify().problems == []
    assert list(Link.objects.order_by("seq").values_list("seq", "event")) == [(1, late.pk), (2, early.pk)]


@given(st.sets(st.integers(1, 60)))
def test_id_ranges_lose_nothing(ids):
    assert list(from_ranges(to_ranges(ids))) == sorted(ids)
