import pytest
from django.urls import reverse

from judgegov.base.access.roles import OPERATOR
from review.authority.state import Authority
from review.calls.batches import start_run
from review.calls.models import Call
from review.calls.queries import limits_of
from review.judges.models import Judge, Judgment
from tests import builders as b
from tests.judging import called_judge, send_and_judge

pytestmark = pytest.mark.django_db


def url(name, ws, *args):
    return reverse(name, args=[ws.slug, *args])


def form(vendor, **fields):
    usual = {"name": "mine", "provider": "openai", "base_url": vendor.url, "model": "small", "criteria_version": 1}
    return {**usual, "repeats": 1, "output": "json_schema", "hide_names": "on", **fields}


def test_an_admin_tries_a_draft_saves_it_and_makes_it_live(vendor):
    ws = b.workspace(judge="")
    b.send(ws, [b.record("one", judgments=[])])
    admin = b.browser(b.member(ws, "admin"))
    vendor.judge = lambda shown: {"verdict": "fail", "reason": "<b>Unsupported</b>"}

    tried = admin.post(url("judge-new", ws), form(vendor, name="", input_price=1000, **{"try": ""})).text
    assert all(text in tried for text in ("1 of 1 call gave", "&lt;b&gt;Unsupported", "Question one", "They cost"))
    assert 'name="name" value=' not in tried
    assert not Judge.objects.exists()
    assert not Judgment.objects.exists()

    assert "It has no effect" in admin.post(url("judge-new", ws), form(vendor), follow=True).text
    admin.post(url("judge-mode", ws, Judge.objects.get().pk), {"mode": "live"})
    assert Authority(ws).state == "none"
    page = url("judge-mode", ws, Judge.objects.get().pk)
    assert admin.post(page, {"provisional": "1"}).status_code == 403
    b.browser(b.member(ws, "evaluation_owner")).post(page, {"provisional": "1"})
    assert Authority(ws).state == "provisional"
    assert "mine</a> is the live judge" in admin.get(url("judges", ws)).text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "live"}, "already exists"),
        ({"base_url": "localhost:11434"}, "must start with http"),
        ({"base_url": "http://127.0.0.1/v1?key=made-up"}, "keys are never stored"),
        ({"model": ""}, "Name the model"),
        ({"temperature": 3}, "less than or equal to 2"),
        ({"key_variable": "DATABASE_URL"}, "Select a valid choice"),
    ],
)
def test_a_refusal_keeps_what_was_typed(vendor, fields, message):
    ws = b.workspace()
    page = b.browser(b.member(ws, "admin")).post(url("judge-new", ws), form(vendor, prompt="My words.", **fields))
    assert message in page.text
    assert "My words." in page.text
    assert Judge.objects.count() == 1


def test_an_owners_edit_is_a_new_judge_on_the_same_endpoint_with_a_diff(vendor):
    ws = b.workspace()
    parent = called_judge(ws, vendor, prompt="Be kind.", limits={"concurrency": 3})
    owner = b.browser(b.member(ws, "evaluation_owner"))
    assert "Be kind." in owner.get(url("judge-edit", ws, parent.pk)).text
    edit = form(vendor, prompt="Be strict.", temperature=0, base_url=f"{vendor.url}/elsewhere")
    page = owner.post(url("judge-edit", ws, parent.pk), edit, follow=True)
    child = Judge.objects.get(name="mine")
    assert (child.parent, child.base_url, limits_of(child).concurrency) == (parent, vendor.url, 3)
    assert [name for name, *_ in page.context["changes"]] == ["model", "prompt", "temperature"]


def test_limits_and_batches_are_run_from_the_judges_page(vendor):
    ws = b.workspace()
    judge, owner = called_judge(ws, vendor), b.browser(b.member(ws, "risk_owner"))
    limits = {"concurrency": 2, "timeout_seconds": 5, "attempts": 1, "shadow_rate": 0, "daily_spend": 5}
    assert "needs the model" in owner.post(url("judge-limits", ws, judge.pk), limits).text
    owner.post(url("judge-limits", ws, judge.pk), {**limits, "input_price": 1})
    assert limits_of(judge).daily_spend == 5

    batch = start_run(actor=OPERATOR, judge=judge, case_ids=b.send(ws, [b.record()]).case_ids, purpose="canary")
    owner.post(url("job", ws, batch.job_id))
    assert "Resume" in owner.get(url("judge", ws, judge.pk)).text
    owner.post(url("job", ws, batch.job_id), {"resume": ""})
    assert Call.objects.get().state == "waiting"


def test_a_call_shows_its_exchange_but_not_to_someone_who_may_still_rate_the_case(vendor):
    ws = b.workspace(judge="")
    judge = called_judge(ws, vendor, mode="live")
    send_and_judge(ws, [b.record("hard-one", hard_types=["leap"])])
    address, calls = url("judgment-call", ws, Judgment.objects.get().pk), url("judge-calls", ws, judge.pk)
    auditor, rater = b.browser(b.member(ws, "auditor")), b.browser(b.member(ws, "admin", "reviewer"))
    assert "chatcmpl-1" in auditor.get(address, follow=True).text
    assert "hard-one" in auditor.get(calls).text
    assert rater.get(url("call", ws, Call.objects.get().pk)).status_code == 404
    assert "hard-one" not in rater.get(calls).text
    assert "no case to try" in rater.post(url("judge-new", ws), form(vendor, cases="hard-one", **{"try": ""})).text
