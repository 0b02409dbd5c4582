from datetime import timedelta

import pgtrigger
import pytest
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR
from review.cases.models import Case, CaseText
from review.cases.queries import find_case
from review.judges.actions import register_judge
from review.judges.models import Judge, LearnedPrompt
from review.privacy.clearing import clear
from review.privacy.erasure import erase_expired
from tests import builders as b
from tests.review.imports.commands import run_export, run_import
from tests.review.privacy.test_erasure import erase_named, tables_with

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("name", ["kim@example.com", "customer-4711"])
@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_an_earlier_redacted_export_does_not_bring_an_erased_case_back(name, file_format):
    ws, sent = b.workspace(), b.record(name, answer="Write to kim@example.com")
    b.send(ws, [sent], rights=["export"])
    clear(actor=OPERATOR, case=find_case(ws, name), redact_findings=True)
    earlier = run_export(ws, "--format", file_format).stdout_bytes
    erase_named(ws, name)
    assert run_import(ws, "-", input=earlier).exit_code == 0
    assert b.send(ws, [sent]).erased == 1
    assert (Case.objects.count(), CaseText.stored.count()) == (1, 0)


def test_another_installations_case_of_the_same_number_is_imported():
    ws = b.workspace()
    (number,) = b.send(ws, [b.record("c")]).case_ids
    erase_named(ws, "c")
    assert b.send(ws, [b.record(f"[EMAIL_1]-{number}", created_at="2020-01-01")]).new_cases == 1


@pytest.mark.parametrize("expired_first", [False, True])
def test_a_request_takes_an_id_that_no_scan_flags_and_can_be_sent_twice(time_machine, expired_first):
    ws, soon = b.workspace(), timezone.now() + timedelta(days=1)
    api, url = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws}"
    b.send(ws, [b.record("customer-4711", retain_until=soon)])
    if expired_first:
        time_machine.move_to(soon + timedelta(days=1))
        erase_expired()
    request = {"cases": {"ids": ["customer-4711"]}}
    asked = [request | {"dry_run": True}, request, request]
    assert [api.post(f"{url}/erasures/", each, "application/json").json()["erased"] for each in asked] == [1, 1, 0]
    late = {"id": "customer-4711", "judgments": [{"judge": "live", "verdict": "fail", "reason": "Late"}]}
    assert api.post(f"{url}/cases/", [late], "application/json").status_code == 200
    assert tables_with("customer-4711") == set()


@pytest.mark.parametrize(("provisional", "effect"), [(True, "suspended"), (False, "silenced")])
def test_the_preview_names_the_judges_that_an_erasure_stops(provisional, effect):
    ws = b.workspace(provisional=provisional)
    admin, (taught, _) = b.member(ws, "admin"), b.send(ws, [b.record("taught"), b.record("other")]).case_ids
    learned = LearnedPrompt.objects.create(workspace=ws, text="Mind the dates.", case_ids=[taught])
    register_judge(actor=OPERATOR, workspace=ws, name="spare", learned=learned)
    with pgtrigger.ignore():  # The live judge as if a search had made it.
        Judge.objects.filter(name="live").update(learned=learned)

    def stopped(name, dry_run=True):
        request = {"cases": {"ids": [name]}, "dry_run": dry_run}
        return b.api(admin).post(f"/api/v1/workspaces/{ws}/erasures/", request, "application/json").json()["judges"]

    assert stopped("other") == []
    assert stopped("taught") == [{"name": "live", "effect": effect}, {"name": "spare", "effect": "retired"}]
    assert "will be retired" in b.browser(admin).post(f"/w/{ws}/privacy/erasure/", {"ids": "taught"}).text
    stopped("taught", dry_run=False)
    assert (ws.suspensions.exists(), Judge.objects.get(name="spare").state.mode) == (provisional, "retired")
