"""A rollback stands for the restore here. `tests/faults/test_backup.py` restores a real dump."""

import pytest
from django.db import transaction

from calibration.trust.actions import add_to_scope, remove_from_scope, retire_slice
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import act_on_audits
from judgegov.base import journal
from judgegov.base.access.roles import OPERATOR
from review.authority import stops
from review.authority.restoring import stop_again
from review.authority.state import Authority
from review.authority.stops import breach, revoke_grant, suspend
from review.judges.actions import register_judge
from review.judges.authority_models import Fallback
from review.judges.queries import find_judge, live_judge
from tests import builders as b
from tests.calibration.trust import scenes
from tests.repeating import set_once

pytestmark = pytest.mark.django_db
PROVEN = {"labels": [30, 0, 30, 0]}


def suspend_live(ws):
    suspend(actor=OPERATOR, judge=live_judge(ws), cause="drift", explanation="It drifted.")


def close_slice(ws):
    stops.close_slice(OPERATOR, live_judge(ws), {"domain": "law"})


def revoke(ws):
    revoke_grant(actor=OPERATOR, workspace=ws, cause="failed_thresholds")


def fault_fallback(ws):
    breach(find_judge(ws, "spare"), "drift", "It drifted too.")


def with_fallback():
    ws = b.workspace()
    spare = register_judge(actor=OPERATOR, workspace=ws, name="spare")
    Fallback.objects.create(workspace=ws, judge=spare, error_limit=0.1, grounds=PROVEN)
    return ws


def is_decided(ws, name):
    b.send(ws, [b.record(name, domain="law", judgments=[{"judge": j, "verdict": "pass"} for j in ("live", "spare")])])
    return b.decision(ws, name) == ("pass", "judge")


@pytest.fixture
def happen(django_capture_on_commit_callbacks):
    def take(ws, *steps, lost=False):
        with transaction.atomic():
            with django_capture_on_commit_callbacks(execute=True):
                for step in steps:
                    step(ws)
            transaction.set_rollback(lost)

    return take


@pytest.mark.parametrize(
    ("in_the_backup", "since"),
    [
        ([], [suspend_live]),
        ([], [close_slice]),
        ([], [revoke]),
        ([], [suspend_live, fault_fallback]),
        ([suspend_live], [fault_fallback]),
        ([suspend_live], [close_slice]),
    ],
)
def test_no_judge_decides_where_one_was_stopped_after_the_backup(happen, in_the_backup, since):
    lost, kept, untouched = with_fallback(), with_fallback(), with_fallback()
    happen(kept, *in_the_backup, *since)
    standing = Authority(kept).state, is_decided(kept, "before")
    happen(lost, *in_the_backup)
    happen(lost, *since, lost=True)
    assert is_decided(lost, "as the backup has it")

    assert (stop_again(journal.read()), stop_again(journal.read())) == ([lost.slug], [])
    assert (Authority(lost).state, is_decided(lost, "after")) == ("suspended", False)
    assert (Authority(kept).state, is_decided(kept, "after")) == standing
    assert is_decided(untouched, "after")
    assert "law" not in journal.PATH.read_text()


def retire(certificate):
    retire_slice(actor=OPERATOR, declaration=certificate.declaration)


def remove(certificate):
    remove_from_scope(actor=OPERATOR, certificate=certificate)


def lower_the_limit(certificate):
    b.set_policy(certificate.workspace, TrustPolicy, error_limit=0.01)
    act_on_audits(certificate.workspace)


@set_once
def certified():
    """The judge's grant does not rest on the certificate, so it stays when that ends."""
    certificate = scenes.certify(scenes.audited_workspace(require_certified=True), domain="law")
    add_to_scope(actor=OPERATOR, certificate=certificate)
    return certificate


@pytest.mark.parametrize("lost", [True, False])
@pytest.mark.parametrize("stop", [retire, remove, lower_the_limit])
def test_a_certificate_that_left_the_scope_after_the_backup_decides_nothing(happen, stop, lost):
    certificate = certified()
    ws = certificate.workspace
    happen(certificate, stop, lost=lost)
    assert scenes.goes_to_people(ws, domain="law") != lost

    assert stop_again(journal.read()) == [ws.slug] * lost
    assert scenes.goes_to_people(ws, domain="law")


def test_a_fallback_that_lost_its_approval_after_the_backup_does_not_take_over(happen):
    lost, approved_again = with_fallback(), with_fallback()
    happen(lost, fault_fallback, lost=True)
    happen(approved_again, fault_fallback)
    Fallback.objects.create(
        workspace=approved_again, judge=find_judge(approved_again, "spare"), error_limit=0.1, grounds=PROVEN
    )

    assert stop_again(journal.read()) == []
    assert is_decided(lost, "by the live judge")
    for ws in (lost, approved_again):
        suspend_live(ws)
    assert [is_decided(ws, "by the fallback") for ws in (lost, approved_again)] == [False, True]
