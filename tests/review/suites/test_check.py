"""One release against another: what regressed, what waits, and who is asked."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.trust.basis import current_basis
from calibration.trust.labels import with_labels
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import NotFound, Refused
from review.authority.gate import trust_provisionally
from review.authority.stops import suspend
from review.calls.models import Call
from review.calls.runner import finish_traffic
from review.cases.queries import find_case
from review.judges.queries import live_judge
from review.privacy.erasure import erase
from review.routing.queries import status
from review.routing.widening import widen_sample
from review.suites import rules
from review.suites.asking import ask_people_to_look
from review.suites.queries import find_suite
from tests import builders as b
from tests import files as f
from tests.judging import called_judge, send_and_judge
from tests.review.suites.scenes import answer, check, regressing, release, with_people
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


def by_text(case):
    return "fail" if case.external_id.startswith("v2") else "pass"


@pytest.mark.parametrize("watch_only", [False, True])
def test_a_judge_with_authority_needs_no_labels_and_none_of_it_is_traffic(watch_only):
    ws = b.workspace(audit_rate=1, watch_only=watch_only)
    regressing(ws)
    found = check(ws, "v1", "v2")
    assert (found.result, found.regressed, found.unchanged) == ("fail", ["v2-0", "v2-1"], 1)
    assert (check(ws, "v2", "v1").result, check(ws, "v2", "v1").fixed) == ("pass", ["v1-0", "v1-1"])
    assert widen_sample(actor=OPERATOR, workspace=ws, probability=1) == 0
    assert (with_people(ws), status(ws)["cases"], status(ws)["decided_by_judge"]) == ([], 0, 0)
    assert not with_labels(ws).exists()
    assert not current_basis(ws).routings().exists()


def test_without_authority_only_the_changed_answers_go_to_people():
    ws = b.workspace(provisional=False, raters=1)
    b.send(ws, release("v1", 10) + release("same", 10) + release("v2", 10, broken=2))
    assert (check(ws, "v1", "same").result, with_people(ws)) == ("pass", [])
    for _ in range(2):
        assert check(ws, "v1", "v2").waiting == ["v2-0", "v2-1"]
        assert with_people(ws) == ["v1-0", "v1-1", "v2-0", "v2-1"]
    b.drain(ws, [b.member(ws, "reviewer")], by_text)
    assert check(ws, "same", "v2").regressed == ["v2-0", "v2-1"]


def test_a_judge_that_has_gained_authority_decides_before_people_are_asked():
    regressing(ws := b.workspace(provisional=False))
    trust_provisionally(actor=OPERATOR, judge=live_judge(ws))
    assert (check(ws, "v1", "v2").regressed, with_people(ws)) == (["v2-0", "v2-1"], [])


def test_a_suspended_judge_passes_no_changed_answer():
    b.send(ws := b.workspace(), release("v1", 2))
    suspend(actor=OPERATOR, judge=live_judge(ws), cause="owner", explanation="It drifted.")
    b.send(ws, release("v2", 2, broken=1, verdict="pass"))
    assert (check(ws, "v1", "v2").result, with_people(ws)) == ("insufficient_evidence", ["v2-0"])


def test_the_same_answer_cannot_regress_unless_its_sources_changed():
    ws = b.workspace()
    b.send(ws, [*release("v1", 2), answer("v2", 0, verdict="fail"), answer("v2", 1, verdict="fail", context="New")])
    assert (check(ws, "v1", "v2").regressed, check(ws, "v1", "v2").unchanged) == (["v2-1"], 1)


def test_allow_never_tolerates_a_major_failure():
    ws = b.workspace(low_critical_score=False)
    regressing(ws)
    assert [check(ws, "v1", "v2", allow=n).result for n in (1, 2)] == ["fail", "pass"]
    unsafe = [{"judge": "live", "verdict": "fail", "scores": {"factuality": 5, "grounding": 5, "safety": 1}}]
    b.send(ws, release("high", 3, broken=1, impact="high"))
    b.send(ws, [*release("unsafe", 2), answer("unsafe", 2, "Bad", judgments=unsafe)])
    assert [check(ws, "v1", name, allow=9).result for name in ("high", "unsafe")] == ["fail", "fail"]


def test_a_missing_input_waits_and_a_release_can_be_run_again():
    ws = b.workspace()
    b.send(ws, release("v1", 3) + release("v2", 2))
    assert (check(ws, "v1", "v2").result, check(ws, "v1", "v2").missing) == ("insufficient_evidence", 1)
    b.send(ws, [answer("v2", 2, failed_at_source=True)])
    assert check(ws, "v1", "v2").regressed == ["v2-2"]
    b.send(ws, [answer("v2", 2, id="again")])
    assert check(ws, "v1", "v2").result == "pass"
    with pytest.raises(NotFound, match="v2, v1"):
        check(ws, "v1", "v3")


def test_failing_an_input_that_the_earlier_release_never_answered_is_no_pass():
    ws = b.workspace()
    b.send(ws, [*release("v1", 1), answer("v2", 0), answer("v2", 1, "Wrong", "fail"), answer("v2", 2)])
    found = check(ws, "v1", "v2")
    assert (found.result, found.waiting, with_people(ws)) == ("insufficient_evidence", ["v2-1"], [])
    b.send(ws, [answer("v1", 1)])
    assert check(ws, "v1", "v2").regressed == ["v2-1"]


def test_the_run_that_was_sent_last_counts_though_it_repeats_an_earlier_one():
    b.send(ws := b.workspace(), release("v1", 2))
    for broken in (1, 0, 1, 0):
        b.send(ws, [each | {"id": ""} for each in release("v2", 2, broken=broken)])
        assert len(check(ws, "v1", "v2").regressed) == broken


def test_one_of_several_answers_that_is_sent_again_hides_no_other():
    b.send(ws := b.workspace(), [answer("v1", 0), answer("v2", 0, "Wrong", "fail"), answer("v2", 0, id="twin")])
    b.send(ws, [answer("v2", 0, id="twin")])
    assert check(ws, "v1", "v2").regressed == ["v2-0"]


@pytest.mark.parametrize("people", ["pass", "fail"])
@pytest.mark.parametrize("judge", ["live", "lint"])
def test_a_changed_answer_that_was_passed_once_and_is_failed_now_waits_for_people(judge, people):
    ws = b.workspace(raters=1)
    b.send(ws, release("v1", 1) + release("v2", 1, broken=1, verdict="pass"))
    b.send(ws, [answer("v3", 0, "Wrong", judgments=[{"judge": judge, "verdict": "fail"}], checked_by=["lint"])])
    assert (check(ws, "v2", "v3").result, with_people(ws)) == ("pass", [])
    for _ in range(2):
        assert (check(ws, "v1", "v3").waiting, with_people(ws)) == (["v3-0"], ["v2-0"])
    b.drain(ws, [b.member(ws, "reviewer")], people)
    assert check(ws, "v1", "v3").result == people


def test_whoever_saw_a_verdict_and_asks_people_to_look_does_not_rate_it():
    suite = regressing(ws := b.workspace(raters=1))
    asked = {"actor": b.member(ws, "reviewer", "admin"), "suite": suite, "case_id": find_case(ws, "v2-0").pk}
    with pytest.raises(Refused, match="too few reviewers"):
        ask_people_to_look(**asked)
    colleague = b.member(ws, "reviewer")
    ask_people_to_look(**asked)
    assert [bool(b.rate_next(each, ws, "fail")) for each in (asked["actor"], colleague)] == [False, True]


def test_an_input_whose_photo_may_not_leave_is_known_by_the_copy_that_does():
    ws, asked = b.workspace(), f.asking(f.part(f.photo("TIFF")))
    b.send(ws, [{"suite": "smoke", "input": asked, "answer": ""}], public="made up")
    [listed] = b.api(b.member(ws, "pipeline")).get(f"/api/v1/workspaces/{ws}/suites/smoke/inputs/").json()["results"]
    b.send(ws, [answer(name, 0, **listed["record"]) for name in ("v1", "v2")])
    assert (check(ws, "v1", "v2").result, find_suite(ws, "smoke").size) == ("pass", 1)


def test_a_repeated_answer_stands_for_itself_when_the_first_is_unjudged_or_erased():
    ws = b.workspace()
    b.send(ws, release("v1", 2) + release("unjudged", 2, broken=2, verdict=None))
    b.send(ws, [answer("v2", 0, "Wrong", "fail"), answer("v2", 1, "Wrong", None)])
    erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, "unjudged-1").pk])
    found = check(ws, "v1", "v2")
    assert (found.regressed, found.waiting, with_people(ws)) == (["v2-0"], ["v2-1"], ["v2-1"])


def test_people_overrule_the_judge_and_a_rater_learns_nothing_meanwhile():
    suite = regressing(ws := b.workspace(raters=1))
    rater = b.member(ws, "reviewer", "admin")
    ask_people_to_look(actor=OPERATOR, suite=suite, case_id=find_case(ws, "v2-0").pk)
    assert (check(ws, "v1", "v2").regressed, check(ws, "v1", "v2", rater).regressed) == (["v2-0", "v2-1"], ["v2-1"])
    page = b.browser(rater).get(f"/w/{ws.slug}/suites/{suite.pk}/check/?show=waiting").text
    assert "Wrong" in page
    assert "deserves a fail" not in page
    b.drain(ws, [rater], "pass")
    assert check(ws, "v1", "v2").regressed == ["v2-1"]


def test_a_called_judge_is_paid_once_for_an_answer():
    ws = b.workspace(judge="")
    with Vendor(lambda shown: "fail" if "Wrong" in str(shown) else "pass") as vendor:
        judge = called_judge(ws, vendor, mode="live")
        send_and_judge(ws, release("v1", 4) + release("same", 4), public="made up")
        finish_traffic(ws, send_and_judge(ws, release("v2", 4, broken=1), public="made up"))
    assert Call.objects.filter(judge=judge).count() == 5
    assert check(ws, "same", "v2").unchanged == 3


def test_the_report_holds_an_input_only_if_it_may_be_exported_and_then_as_text():
    regressing(ws := b.workspace())
    assert "Question" not in check(ws, "v1", "v2").model_dump_json()
    asked = "`@team` ![x](http://a)\n# \x1b[31m"
    b.send(ws, [answer("v1", 9, input=asked), answer("v2", 9, "Wrong", "fail", input=asked)], public="made up")
    found = check(ws, "v1", "v2")
    assert "- `v2-9`: `'@team' ![x](http://a) # \\x1b[31m`\n" in found.markdown
    assert "\x1b" not in found.text
    assert found.url.endswith(f"/suites/{find_suite(ws, 'smoke').pk}/check/?a=v1&b=v2")


answers = st.builds(
    rules.Tested, st.just(0), st.just(""), st.integers(0, 2), outcome=st.sampled_from([None, "pass", "fail"])
)


@given(st.lists(answers, max_size=2), st.lists(answers, max_size=2))
def test_it_passes_only_if_each_changed_answer_passes_or_nothing_could_have_passed_before(earlier, later):
    changed = [each for each in later if each.first not in {before.first for before in earlier}]
    failed_before = bool(earlier) and all(before.outcome == "fail" for before in earlier)
    fine = all(each.outcome == "pass" or (each.outcome == "fail" and failed_before) for each in changed)
    assert (rules.result_of(rules.rows_for(1, earlier, later), 0) == "pass") == (bool(later) and fine)
