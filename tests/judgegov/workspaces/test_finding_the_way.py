"""The sidebar, the home page, the limits and Jump to."""

import re

import pytest

from calibration.trust.policy import TrustPolicy
from judgegov.base.access.models import Role
from judgegov.base.policies.queries import current, current_version
from judgegov.base.ui.navigation import Navigation
from review.authority.policy import PromotionPolicy
from review.calls.templatetags.judges import judge_tabs
from review.judges.queries import find_judge, live_judge
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.trust import scenes
from tests.judgegov.checkup.test_several_judges import Suggested

pytestmark = pytest.mark.django_db


def entries(actor, ws):
    return [link.label for _, links in Navigation(actor, ws).sidebar() for link in links]


def test_the_sidebar_has_ten_entries_at_most_and_a_reviewer_sees_only_their_work():
    ws = b.workspace()
    assert len(entries(b.member(ws, *Role), ws)) <= 10
    assert entries(b.member(ws, "reviewer"), ws) == ["Start reviewing", "My ratings", "Criteria"]


def test_a_page_with_nothing_to_show_is_only_under_more():
    ws = b.workspace()
    shown, more = Navigation(b.member(ws, "admin"), ws, f"/w/{ws.slug}/trust/").tabs()
    assert [link.label for link in shown if link.current] == ["Where"]
    assert {"Steps", "Recalls"} <= {link.label for link in more}


def test_a_judge_is_offered_only_what_can_work_for_it():
    ws = b.workspace()
    b.send(ws, [b.record(judgments=[{"judge": "sure", "verdict": "pass", "confidence": 0.9}]), b.record()])

    def offered(name):
        first, more = judge_tabs(find_judge(ws, name), "judge")
        assert len(first) < 5
        return {link.label for link in first + more}

    assert not {"Cut", "Improve"} & offered("live")
    assert "Cut" in offered("sure")


def test_the_home_page_leads_from_empty_to_a_judge_that_decides():
    ws = b.workspace(provisional=False, raters=1, audit_rate=0.05)
    admin = b.browser(b.member(ws, "admin"))

    def home():
        return admin.get(f"/w/{ws.slug}/overview/").context

    assert [stage.is_done for stage in home()["way"]] == [False] * 4
    scenes.traffic(ws, 100)
    assert [stage.is_done for stage in home()["way"]] == [True, True, False, False]
    assert home()["steps"][0].path == "queue/"
    b.show_failures(ws)
    scenes.answer(ws)
    assert (home()["way"], [(each.tone, each.width) for each in home()["shares"]]) == ([], [("good", 100)])


@pytest.mark.parametrize(("judgments", "is_alarmed"), [([], False), ([{"judge": "Live!", "verdict": "pass"}], True)])
def test_a_first_case_that_awaits_its_verdict_is_no_alarm_unless_another_name_spoke(judgments, is_alarmed):
    ws = b.workspace(provisional=False)
    admin, cases = b.member(ws, "admin"), [b.record(judgments=judgments)]
    b.api(admin).post(f"/api/v1/workspaces/{ws.slug}/cases/", cases, content_type="application/json")
    page = b.browser(admin).get(f"/w/{ws.slug}/overview/")
    assert [stage.is_done for stage in page.context["way"]] == [True, False, False, False]
    assert ("has sent no verdict" in page.text, "Send the verdict" in page.text) == (is_alarmed, not is_alarmed)


def typed(page):
    form, seen = page.context["form"], re.search(r'"seen" value="(.*?)"', page.text)[1]
    return {name: form[name].value() or "" for name in form.fields} | {"seen": seen}


def test_the_limits_are_saved_to_their_policies_and_one_choice_gives_another_judge_its_say():
    ws = b.workspace()
    b.send(ws, [b.record(judgments=[{"judge": name, "verdict": "pass"} for name in ("live", "second", "third")])])
    owner, path = b.browser(b.member(ws, "evaluation_owner")), f"/w/{ws.slug}/limits/"
    roles = {f"judge_{find_judge(ws, 'second').pk}": "adviser", f"judge_{find_judge(ws, 'third').pk}": "panel"}
    answers = typed(owner.get(path)) | {"error_limit": "10"} | roles

    assert "takes 39 reviews" in owner.post(path, answers, headers={"HX-Request": "true"}).text
    assert current(ws, TrustPolicy).error_limit == 0.05
    assert owner.post(path, answers).status_code == 302
    assert (current(ws, TrustPolicy).error_limit, current(ws, RoutingPolicy).advisers) == (0.1, ("second",))
    assert (find_judge(ws, "third").state.mode, current_version(ws, PromotionPolicy)[1]) == ("panel", 0)
    assert "someone changed this" in owner.post(path, answers | {"error_limit": "2"}).text


def test_an_admin_cannot_loosen_the_error_limit():
    ws = b.workspace()
    admin, path = b.browser(b.member(ws, "admin")), f"/w/{ws.slug}/limits/"
    assert admin.post(path, typed(admin.get(path)) | {"error_limit": "40", "raters": "3"}).status_code == 302
    assert (current(ws, TrustPolicy).error_limit, current(ws, RoutingPolicy).raters) == (0.05, 3)


def test_jump_finds_pages_by_other_words_and_shows_a_reviewer_no_judge_or_case():
    ws = b.workspace()
    b.send(ws, [b.record("live-1")])

    def found(role, text):
        page = b.browser(b.member(ws, role)).get(f"/w/{ws.slug}/jump/", {"q": text})
        return [each.label for each in page.context["places"]]

    assert found("admin", "erasure")[0] == "Privacy"
    assert (found("admin", "live")[0], found("admin", "live-1")[0]) == ("live", "live-1")
    assert found("reviewer", "live") == []


def test_the_next_step_makes_a_first_judge_live_in_one_form(db):
    ws = b.workspace(judge="", provisional=False)
    b.send(ws, [b.record(judgments=[{"judge": "mine", "verdict": "pass"}])])
    client = b.browser(b.member(ws, "admin"))
    page = ws.get_absolute_url() + client.get(f"/w/{ws.slug}/overview/").context["steps"][0].path
    client.post(page, Suggested(client.get(page).text).values)
    assert live_judge(ws).name == "mine"


def test_fewer_raters_on_the_limits_lead_to_the_reviews_that_still_ask_for_more():
    ws = b.workspace(provisional=False, raters=2)
    b.send(ws, [b.record()])
    owner, url = b.browser(b.member(ws, "admin", "evaluation_owner")), f"/w/{ws.slug}/limits/"
    link = f'href="/w/{ws.slug}/cases/routed/"'
    before = owner.get(url)
    assert link not in before.text
    assert link in owner.post(url, typed(before) | {"raters": 1}, follow=True).text
