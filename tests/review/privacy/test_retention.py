from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from calibration.gold import curation
from calibration.gold.admission import admit, ensure_set
from calibration.gold.tasks import warn_of_expiry
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Conflict
from judgegov.base.inbox.models import Notice
from review.cases.models import Case, CaseText
from review.cases.policy import DataPolicy
from review.cases.queries import find_case
from review.privacy import retention
from review.privacy.erasure import Erased, erase, erase_expired
from review.privacy.retention import place_hold, release_hold
from review.privacy.selection import Selection
from tests import builders as b
from tests.calibration.gold.scenes import labelled

pytestmark = pytest.mark.django_db


def in_days(days):
    return timezone.now() + timedelta(days=days)


def aged(name, days, **fields):
    return labelled(name, created_at=in_days(-days).isoformat(), **fields)


def set_period(ws, days):
    retention.revise_data_policy(actor=OPERATOR, workspace=ws, policy=DataPolicy(retention_days=days))


def readable_ids(manager=CaseText.objects):
    return set(manager.values_list("case__external_id", flat=True))


def test_a_period_erases_what_its_preview_said_and_hides_it_before_the_sweep():
    ws = b.workspace()
    b.send(
        ws,
        [aged("old", 100), aged("near", 80), aged("new", 1), aged("dated", 100, retain_until=in_days(5).isoformat())],
    )
    b.send(ws, [aged("public", 100)], public="A paper")
    preview = retention.preview_period(ws, 90)
    assert (preview.cases, preview.erased_now, preview.erased_soon) == (3, 1, 1)

    set_period(ws, 90)
    assert readable_ids() == {"near", "new", "dated", "public"}
    set_period(ws, None)
    assert "old" in readable_ids(CaseText.stored) - readable_ids()
    assert (erase_expired(), erase_expired()) == (1, 0)
    assert readable_ids(CaseText.stored) == {"near", "new", "dated", "public"}
    assert find_case(ws, "near").retain_until is None


def test_a_hold_keeps_a_case_from_requests_and_from_the_sweep_until_released():
    ws = b.workspace()
    ids = b.send(
        ws, [aged("held", 9, metadata={"users": ["u1"]}), aged("free", 9, metadata={"users": ["u11"]})]
    ).case_ids
    selection = Selection(metadata_key="users", metadata_value="u1")
    hold = place_hold(actor=OPERATOR, workspace=ws, reference="LIT-1", selection=selection)
    assert erase(actor=OPERATOR, workspace=ws, case_ids=ids) == Erased(erased=1, held=1)
    set_period(ws, 5)
    assert (erase_expired(), readable_ids(), readable_ids(CaseText.stored)) == (0, set(), {"held"})

    retention.keep_until(actor=OPERATOR, case=find_case(ws, "held"), until=in_days(1))
    assert readable_ids() == {"held"}
    with pytest.raises(Conflict):
        retention.keep_until(actor=OPERATOR, case=Case.objects.get(pk=ids[1]), until=in_days(1))
    release_hold(actor=OPERATOR, hold=hold)
    with time_machine.travel(in_days(2)):
        assert erase_expired() == 1


def test_a_hold_on_the_workspace_covers_later_cases_and_no_other_workspace():
    ws, other = b.workspace(), b.workspace()
    place_hold(actor=OPERATOR, workspace=ws, reference="LIT-2", selection=Selection(everything=True))
    for each, name in ((ws, "held"), (other, "free")):
        b.send(each, [b.record(name, retain_until=in_days(1).isoformat())])
    with time_machine.travel(in_days(2)):
        erase_expired()
    assert readable_ids(CaseText.stored) == {"held"}


def test_a_gold_set_keeps_its_cases_for_its_own_period_and_warns_before_they_go():
    ws = b.workspace()
    set_period(ws, 60)
    b.send(ws, [aged("gold", 10), aged("too-old", 55), aged("traffic", 10, rights=[])], rights=["gold"])
    gold_set = ensure_set(actor=OPERATOR, workspace=ws, name="set", purpose="stress")
    curation.set_period(actor=OPERATOR, gold_set=gold_set, days=50)
    assert {"id": "too-old", "cause": "expired"} in admit(actor=OPERATOR, gold_set=gold_set).refusals
    assert [curation.preview_set_period(gold_set, days).erased_now for days in (5, 365, None)] == [1, 0, 0]
    curation.set_period(actor=OPERATOR, gold_set=gold_set, days=365)
    set_period(ws, 59)
    warn_of_expiry()
    assert not Notice.objects.filter(kind="gold_expiring").exists()

    with time_machine.travel(in_days(340)):
        erase_expired()
        warn_of_expiry()
        warn_of_expiry()
        assert Case.objects.get(erased_at=None).external_id == "gold"
    assert "will lose 1 case" in Notice.objects.get(kind="gold_expiring").text
