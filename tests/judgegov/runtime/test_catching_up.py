"""What a restore repeats from the journal. A rolled-back transaction stands in for the time after the backup."""

import logging
import resource
from contextlib import contextmanager
from datetime import timedelta

import pytest
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from calibration.gold.curation import set_period
from calibration.governance.recalls import recall
from judgegov.base import journal
from judgegov.base.access.invitations import invite, open_invitations
from judgegov.base.access.models import User
from judgegov.base.access.roles import OPERATOR, Actor
from judgegov.base.access.tokens import authenticate, create_token, revoke_token
from judgegov.runtime.backups import catch_up
from judgegov.webhooks.actions import add_webhook, delete_webhook, rotate_secret
from judgegov.workspaces.actions import change_active, change_roles
from review.cases.policy import DataPolicy
from review.cases.queries import find_case
from review.judges.queries import live_judge
from review.privacy.clearing import clear
from review.privacy.policy import ScanPolicy
from review.privacy.retention import keep_until, revise_data_policy
from review.privacy.rights import grant, withdraw
from review.privacy.selection import Selection
from tests import builders as b
from tests.review.imports.commands import exported
from tests.review.privacy.test_media import with_image

pytestmark = pytest.mark.django_db


@contextmanager
def after_the_backup():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def test_redactions_are_repeated_although_the_journal_holds_no_text():
    ws, answer = b.workspace(), "Call Zoë Qvist, or write to zq@example.com or help@example.com."
    b.send(ws, [b.record("c", answer=answer, metadata={"who": "ZOË QVIST"}), with_image("pic")], rights=["export"])
    clear(actor=OPERATOR, case=find_case(ws, "pic"), clear_media=True)
    clear(actor=OPERATOR, case=find_case(ws, "c"), false_alarms=["zq@example.com", "help@example.com"])
    with after_the_backup():
        clear(actor=OPERATOR, case=find_case(ws, "c"), redact=["Zoë Qvist", "zq@example.com"])
        clear(actor=OPERATOR, case=find_case(ws, "pic"), clear_media=False)
        wanted = exported(ws)
    assert [catch_up(journal.read()).cleared for _ in range(2)] == [2, 0]
    assert exported(ws) == wanted
    assert [each["answer"] for each in wanted] == ["Call [REDACTED_1], or write to [REDACTED_2] or help@example.com."]
    assert not any(text in journal.PATH.read_text() for text in ("Qvist", "example.com"))


def test_withdrawn_rights_stay_withdrawn_unless_the_backup_has_a_later_grant():
    ws, rights = b.workspace(), ["gold", "external", "export", "training"]
    b.send(ws, [b.record(name) for name in ("withdrawn", "granted-again", "untouched")], public="Our site")

    def of(name):
        return {"actor": OPERATOR, "workspace": ws, "selection": Selection(ids=[name])}

    withdraw(**of("granted-again"), rights=["export"])
    grant(**of("granted-again"), rights=["export"], basis="Consent")
    with after_the_backup():
        withdraw(**of("withdrawn"), rights=rights)
    assert [catch_up(journal.read()).withdrawn for _ in range(2)] == [1, 0]
    b.send(ws, [b.record("withdrawn")], rights=["export"])
    assert [each["id"] for each in exported(ws)] == ["granted-again", "untouched"]
    assert find_case(ws, "withdrawn").published is None


@pytest.mark.parametrize(("before", "after", "kept"), [(10, None, True), (None, 10, False)])
def test_retention_applies_as_it_was_last_set(time_machine, before, after, kept):
    ws, now = b.workspace(), timezone.now()
    revise_data_policy(actor=OPERATOR, workspace=ws, policy=DataPolicy(retention_days=before))
    b.send(ws, [b.record("governed"), b.record("dated")])
    with after_the_backup():
        revise_data_policy(actor=OPERATOR, workspace=ws, policy=DataPolicy(retention_days=after))
        keep_until(actor=OPERATOR, case=find_case(ws, "dated"), until=now + timedelta(days=99))
    time_machine.move_to(now + timedelta(days=20))
    catch_up(journal.read())
    assert [find_case(ws, name).is_readable for name in ("governed", "dated")] == [kept, True]


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ([("set", 10)], [("set", None)], True),
        ([], [("set", 10)], False),
        ([("set", 10)], [("set", 100), ("set", 200)], True),
        ([("workspace", 10)], [("workspace", 100), ("set", 200)], True),
        ([], [("set", 100), ("workspace", 3)], True),
    ],
)
def test_the_periods_of_a_gold_set_and_its_workspace_apply_as_they_were_set(time_machine, before, after, kept):
    ws = b.workspace()
    b.send(
        ws, [b.record("c", labels=[{"rater": "one", "verdict": "pass"}])], gold="set", purpose="stress", rights=["gold"]
    )

    def change(whose, days):
        if whose == "set":
            set_period(actor=OPERATOR, gold_set=ws.gold_sets.get(), days=days)
        else:
            revise_data_policy(actor=OPERATOR, workspace=ws, policy=DataPolicy(retention_days=days))

    for each in before:
        change(*each)
    with after_the_backup():
        for each in after:
            change(*each)
            time_machine.move_to(timezone.now() + timedelta(days=12))
    for _ in range(2):
        catch_up(journal.read())
        assert find_case(ws, "c").is_readable == kept


def test_default_rights_and_scan_patterns_hold_back_what_they_did_before_the_restore():
    ws = b.workspace()
    b.set_policy(ws, DataPolicy, default_rights=["gold", "export"], default_basis="Contract")
    b.send(ws, [b.record("plain"), b.record("numbered", answer="Your number is KD-20417.")])
    with after_the_backup():
        revise_data_policy(actor=OPERATOR, workspace=ws, policy=DataPolicy(retention_days=90))
        b.set_policy(ws, ScanPolicy, patterns=[{"name": "customer", "pattern": r"KD-\d+"}])
    catch_up(journal.read())
    b.send(ws, [b.record("new")])
    assert [each["id"] for each in exported(ws)] == ["plain"]
    b.set_policy(ws, DataPolicy, default_rights=["export"], default_basis="New contract")
    b.set_policy(ws, ScanPolicy, patterns=[])
    catch_up(journal.read())
    b.send(ws, [b.record("newer")])
    assert [each["id"] for each in exported(ws)] == ["plain", "numbered", "newer"]


def test_an_approval_that_was_taken_back_does_not_return(django_capture_on_commit_callbacks):
    ws, names = b.workspace(), ("recalled", "overturned", "contradicted", "untouched")
    b.send(ws, [b.record(name, domain=name) for name in names])
    with after_the_backup(), django_capture_on_commit_callbacks(execute=True):
        recall(actor=OPERATOR, judge=live_judge(ws), reason="It misreads these.", slice_={"domain": "recalled"})
        b.send(ws, [{"id": "overturned", "labels": [{"rater": "one", "verdict": "fail"}]}])
        b.send(ws, [{"id": "contradicted", "judgments": [{"judge": "live", "repeat": 1, "verdict": "fail"}]}])
    assert [catch_up(journal.read()).recalled for _ in range(2)] == [3, 0]
    assert [b.decision(ws, name) == ("pass", "judge") for name in names] == [False, False, False, True]
    assert ws.reviews.filter(state="open").count() == 3


def test_a_removed_authenticator_does_not_come_back():
    ws = b.workspace()
    loser, other = b.member(ws, "admin"), b.member(ws, "reviewer")
    for each in (loser, other):
        TOTP.activate(each.user, generate_totp_secret())
    b.browser(other).post(reverse("mfa_deactivate_totp"))
    with after_the_backup():
        b.browser(loser).post(reverse("mfa_deactivate_totp"))
    assert [len(catch_up(journal.read()).shut_out) for _ in range(2)] == [1, 0]
    assert not loser.user.authenticator_set.exists()
    assert [User.objects.get(pk=each.user_id).has_usable_password() for each in (loser, other)] == [False, True]


def test_access_that_ended_after_the_backup_stays_ended():
    ws = b.workspace()
    admin, leaver, returner = b.member(ws, "admin", "auditor"), b.member(ws, "reviewer"), b.member(ws, "reviewer")
    for active in (False, True):
        change_active(actor=OPERATOR, user=returner.user, active=active)
        change_roles(actor=OPERATOR, workspace=ws, user=returner.user, roles=["reviewer"] if active else [])
    secrets = [create_token(actor=returner, user=returner.user, name=name) for name in ("leaked", "kept")]
    invite(actor=admin, workspace=ws, roles=["admin"])
    with after_the_backup():
        b.member(ws, "admin")
        change_roles(actor=OPERATOR, workspace=ws, user=admin.user, roles=["auditor"])
        change_active(actor=OPERATOR, user=leaver.user, active=False)
        revoke_token(actor=returner, token=returner.user.tokens.get(name="leaked"))
    assert [len(catch_up(journal.read()).shut_out) for _ in range(2)] == [2, 0]
    for each in (admin, leaver, returner):
        each.user.refresh_from_db()
    roles = [Actor(each.user, each.channel).roles(ws) for each in (admin, leaver, returner)]
    assert roles == [{"auditor"}, set(), {"reviewer"}]
    assert ([bool(authenticate(each)) for each in secrets], open_invitations().count()) == ([False, True], 0)


def test_a_replaced_password_and_a_deleted_webhook_do_not_come_back():
    ws = b.workspace()
    admin, other = b.member(ws, "admin"), b.member(ws, "reviewer")
    gone, kept = (add_webhook(actor=admin, workspace=ws, url="http://localhost/", topics=["notice.sent"]) for _ in "ab")

    def change_password(actor):
        fields = {"oldpassword": b.PASSWORD, "password1": "another long one", "password2": "another long one"}
        b.browser(actor).post(reverse("account_change_password"), fields)

    rotate_secret(actor=admin, webhook=kept)
    change_password(other)
    with after_the_backup():
        delete_webhook(actor=admin, webhook=gone)
        change_password(admin)
    assert [len(catch_up(journal.read()).shut_out) for _ in range(2)] == [2, 0]
    assert list(ws.webhooks.order_by("id").values_list("paused", flat=True)) == [True, False]
    assert [User.objects.get(pk=each.user_id).has_usable_password() for each in (admin, other)] == [False, True]


def test_a_note_that_only_half_fits_on_the_disk_leaves_the_journal_readable():
    first, second, third = (journal.JournalEntry(case=number, received_at=timezone.now()) for number in (1, 2, 3))
    journal.append([first])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    logging.disable()  # The limit holds for every file of this process.
    resource.setrlimit(resource.RLIMIT_FSIZE, (journal.PATH.stat().st_size + 10, limits[1]))
    try:
        journal.append([second])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        logging.disable(logging.NOTSET)
    journal.append([third])
    assert journal.read() == {first, third}
