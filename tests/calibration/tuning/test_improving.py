import json
import random
import re

import pytest
from click.testing import CliRunner
from django.apps import apps

from calibration.gold.queries import find_version, working_half
from calibration.tuning import improving, search
from calibration.tuning.models import Improvement, TrialVerdict
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Refused
from judgegov.base.jobs.tasks import take_turn
from judgegov.cli.commands.judge import command
from review.authority.gate import appoint_first_judge, trust_provisionally
from review.authority.state import Authority
from review.calls.actions import create_judge
from review.calls.definitions import JudgeDefinition
from review.calls.models import Call
from review.cases.models import Case
from review.judges.queries import find_judge
from review.privacy.erasure import erase
from tests import builders as b
from tests.judging import called_judge, send_and_judge, unjudged
from tests.vendor import Raw, Vendor

pytestmark = pytest.mark.django_db
REASON = "It promises a refund, which no agent may."


def blind_to_refunds(shown):
    """As a writer it learns only from people's reason, and quotes a case. As a judge it needs that instruction."""
    if shown.system.startswith("You improve"):
        return Raw(f"```\nFail an answer that promises a refund, like “{shown.answers[0]}”.\n```")
    sees = "promises a refund" in shown.system and "refund" in shown.answers[0]
    return "fail" if sees or "rude" in shown.answers[0] else "pass"


def scene(vendor, *, shuffled=False, cases=100, limits=None, **rights):
    ws, chance, records = b.workspace(judge=""), random.Random(1), []
    for number in range(cases):
        kind = ["kind", "refund", "kind", "rude", "refund"][number % 5]
        verdict = chance.choice(["pass", "fail"]) if shuffled else "pass" if kind == "kind" else "fail"
        labels = [{"rater": "model-labelled", "verdict": verdict, "reason": REASON if kind == "refund" else ""}]
        records.append(b.record(f"case-{number}", answer=f"A {kind} answer, marker{number}x.", labels=labels))
    b.send(ws, unjudged(*records), gold="set", purpose="representative", **rights or {"public": "A test"})
    return ws, called_judge(ws, vendor, limits={"concurrency": 32, "input_price": 2, **(limits or {})})


def improve(ws, *options):
    arguments = ["improve", "called", "--workspace", ws.slug, "--gold", "set", "--json", *options]
    return json.loads(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)


def started(judge):
    planned, _ = improving.plan_improvement(actor=OPERATOR, judge=judge, request=improving.ImproveRequest(gold="set"))
    return improving.start_improvement(actor=OPERATOR, improvement=planned)


@pytest.fixture
def vendor():
    with Vendor(blind_to_refunds) as vendor:
        yield vendor


def test_it_finds_a_planted_blind_spot_proves_the_gain_and_forgets_an_erased_case(vendor):
    ws, _ = scene(vendor)
    assert improve(ws, "--dry-run")["cost"] > 0
    assert vendor.requests == []
    found = improve(ws, "--max-calls", "300", "--name", "wiser")
    assert (found["judge"], found["parent"], found["proven"]) == ("wiser", "called", True)
    assert (found["held_out"]["agreement"], found["held_out"]["baseline"]) == (1, "called")
    assert found["calls"] == len(vendor.requests) <= 300

    cases = dict(Case.objects.values_list("id", "external_id"))
    working = {cases[pk].removeprefix("case-") for pk in working_half(cases)}
    to_writer = "".join(str(each.body) for each in vendor.requests if "You improve" in str(each.body))
    assert REASON in to_writer
    assert set(re.findall(r"marker(\d+)x", to_writer)) <= working
    assert found["held_out"]["gold_set_size"] == 100 - len(working)
    page = b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/judges/improvements/{found['id']}/").text
    assert "wiser is better" in page
    assert "<ins>" in page

    wiser = find_judge(ws, "wiser")
    edit = JudgeDefinition.of(wiser).model_copy(update={"name": "edited", "prompt": f"{wiser.instructions} Be brief."})
    assert create_judge(actor=OPERATOR, workspace=ws, definition=edit, parent=wiser).shaped_by == wiser.shaped_by
    appoint_first_judge(actor=OPERATOR, judge=wiser)
    trust_provisionally(actor=OPERATOR, judge=wiser)
    quoted = re.search(r"marker(\d+)x", wiser.instructions)
    erase(actor=OPERATOR, workspace=ws, case_ids=[Case.objects.get(external_id=f"case-{quoted[1]}").pk])
    assert [model for model in apps.get_models() if quoted[0] in str(list(model._base_manager.values()))] == []
    assert (Authority(ws).state, find_judge(ws, "edited").state.mode) == ("suspended", "retired")
    send_and_judge(ws, [b.record("later")])
    assert "no_verdict" in b.reasons(ws, "later")
    assert verify().problems == []


def test_on_random_labels_it_claims_no_gain(vendor):
    def suggestible(shown):
        """Each new instruction gives other verdicts, so some do better on the working half by luck."""
        if shown.system.startswith("You improve"):
            return Raw(f"Mind {shown.answers[0]}")
        return random.Random(shown.system + shown.answers[0]).choice(["pass", "fail"])

    vendor.judge = suggestible
    found = improve(scene(vendor, shuffled=True, cases=60)[0], "--max-calls", "300")
    assert found["judge"]
    assert not found["proven"]
    assert found["conclusion"].startswith("No proven gain")
    assert len(vendor.requests) <= 300


def test_the_budget_covers_the_test_of_working_cases_that_the_search_left_out(vendor, monkeypatch):
    monkeypatch.setattr(improving, "MOST_CASES", 12)
    ws, _ = scene(vendor)
    plan = improve(ws, "--dry-run")
    found = improve(ws, "--max-calls", str(budget := plan["test_calls"] + 40))
    assert found["calls"] == len(vendor.requests) <= budget
    assert found["held_out"]["gold_set_size"] == plan["held_out_cases"]


@pytest.mark.parametrize("shrunk", [{"search_calls": 5}, {"max_calls": 100, "search_calls": 99}])
def test_a_search_stops_rather_than_pass_a_budget_that_its_plan_got_wrong(vendor, shrunk):
    ws, judge = scene(vendor, cases=60)
    Improvement.objects.filter(pk=started(judge).pk).update(**shrunk)
    with pytest.raises(Refused, match="budget"):
        improve(ws)
    assert len(vendor.requests) <= min(shrunk.values())
    assert not Call.objects.exclude(state="done").exists()


def test_it_resumes_after_a_crash_and_an_outage_and_pays_for_no_answer_twice(vendor, monkeypatch):
    ws, judge = scene(vendor, cases=60, limits={"attempts": 1})
    improvement, write = started(judge), search.Search._write
    monkeypatch.setattr(search.Search, "_write", lambda *_: exit("killed"))
    with pytest.raises(SystemExit):
        take_turn(improvement.job_id)
    monkeypatch.setattr(search.Search, "_write", write)
    vendor.always = 401
    take_turn(improvement.job_id)
    assert "Calls to called fail" in improving.status_of(Improvement.objects.get()).conclusion

    vendor.always, unanswered = None, vendor.requests.pop()
    assert "You improve" in str(unanswered.body)
    found = improve(ws)
    assert (found["id"], found["judge"]) == (improvement.pk, "called-improved")
    assert len({str(each.body) for each in vendor.requests}) == len(vendor.requests) == found["calls"]
    assert not TrialVerdict.stored.exists()


def test_answers_that_a_crash_lost_count_against_the_budget(vendor, monkeypatch):
    improvement = started(scene(vendor, cases=40)[1])
    monkeypatch.setattr(search.Search, "_hold", lambda *_: exit("killed"))
    with pytest.raises(SystemExit):
        take_turn(improvement.job_id)
    assert improving.status_of(Improvement.objects.get()).calls == len(vendor.requests) > 0


def test_a_cancelled_search_makes_no_call(vendor):
    ws, judge = scene(vendor, cases=40)
    owner, base = b.api(b.member(ws, "evaluation_owner")), f"/api/v1/workspaces/{ws.slug}/"
    improvement = started(judge)
    assert owner.post(f"{base}improvements/{improvement.pk}/cancel/").json()["state"] == "cancelled"
    take_turn(improvement.job_id)
    assert vendor.requests == []
    assert owner.post(f"{base}improvements/{improvement.pk}/resume/").status_code == 409


def test_it_needs_the_rights_and_an_unsealed_set(vendor):
    ws, judge = scene(vendor, cases=40, rights=["gold"], basis="A contract")
    with pytest.raises(Refused, match="the training right"):
        started(judge)
    ws, judge = scene(vendor, cases=40, rights=["gold", "training"], basis="A contract")
    with pytest.raises(Refused, match="training and external rights"):
        started(called_judge(ws, vendor, "outside", external=True))
    type(gold_set := find_version(ws, "set").gold_set).objects.filter(pk=gold_set.pk).update(sealed_attempts=3)
    with pytest.raises(Refused, match="sealed"):
        started(judge)
