from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from review.criteria.table import build_table
from review.labels.models import Note, Rating, RatingText, Seat
from tests import builders as b
from tests.browser.workbench import open_workbench, submit

pytestmark = pytest.mark.browser


@pytest.fixture
def start(page, sign_in):
    def rating(ws, records):
        b.send(ws, [{"hard_types": ["tricky"], **record} for record in records])
        rater = b.member(ws, "reviewer")
        sign_in(rater.user)
        open_workbench(page, f"/w/{ws.slug}/rate/")
        return rater

    return rating


def test_ten_cases_are_rated_without_the_mouse_or_a_page_load(page, start, assert_accessible):
    ws = b.workspace(raters=1)
    start(ws, [b.record(f"c{number}", context="Refunds take five days.") for number in range(10)])
    loads, keys = [], page.keyboard
    page.on("load", loads.append)

    keys.press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text("Score Fluency.")
    keys.type("/five")
    keys.press("Escape")
    keys.type("e4")
    keys.type("55525")
    expect(page.locator("#consequence")).to_contain_text("Critical failure on Grounding. That fails the case")
    keys.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("needs a reason")
    keys.type("The source says 5 days")
    assert_accessible()
    submit(page)

    keys.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Move between criteria")
    keys.press("Escape")
    keys.type("15")
    for key in ("ArrowUp", "ArrowUp", "4", "ArrowDown"):
        keys.press(key)
    keys.type("555")
    submit(page)
    for _ in range(8):
        keys.type("55555")
        submit(page)

    expect(page.get_by_text("All done")).to_be_visible()
    assert loads == []
    assert [b.decision(ws, f"c{number}")[0] for number in range(10)] == ["fail"] + ["pass"] * 9
    assert Rating.objects.order_by("id")[1].scores_a["fluency"] == 4
    text = RatingText.objects.get()
    assert text.reason == "The source says 5 days"
    assert text.evidence == [{"quote": "five", "source": "context", "criterion": "grounding"}]


def test_a_draft_survives_a_reload_a_dropped_request_and_an_expired_login(page, start, sign_in):
    ws = b.workspace(raters=1)
    rater = start(ws, [b.record("c")])
    keys, reason, saved = page.keyboard, page.locator("#reason"), page.locator("#saved")
    keys.type("543rOne")
    expect(saved).to_have_text("Draft saved")
    assert "draft" not in page.evaluate("Object.keys(sessionStorage).join()")
    page.reload()
    expect(reason).to_have_value("One")
    expect(page.locator(".scale :checked")).to_have_count(3)

    page.route("**/draft/", lambda route: route.abort())
    reason.fill("Two")
    expect(saved).to_have_text("Offline, retrying")
    page.unroute("**/draft/")
    page.reload()
    expect(reason).to_have_value("Two")
    expect(saved).to_have_text("Draft saved")

    Session.objects.all().delete()
    reason.fill("Three")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    sign_in(rater.user)
    # Before the page loads: in an open page, a request can leave before the route takes hold.
    page.route("**/rate/*/", lambda route: route.abort() if route.request.method == "POST" else route.continue_())
    with page.expect_navigation():
        page.get_by_role("link", name="Sign in again").click()
    expect(reason).to_have_value("Three")

    keys.type("55")
    keys.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your work is kept")
    page.unroute("**/rate/*/")
    submit(page)
    assert RatingText.objects.get().reason == "Three"
    assert "draft" not in page.evaluate("Object.keys(sessionStorage).join()")


def test_nothing_sent_to_a_rater_shows_verdicts_generators_reasons_or_ratings(page, sign_in):
    ws = b.workspace("pairwise", judge="secret-judge", raters=3)
    verdicts = [
        {"judge": "secret-judge", "order": order, "verdict": order[0], "reason": "secret"} for order in ("ab", "ba")
    ]
    hidden = {"model_a": "secret-a", "model_b": "secret-b", "hard_types": ["secret"], "metadata": {"secret": 1}}
    shown = {"input": "Which?", "answer_a": "This one", "answer_b": "That one"}
    b.send(ws, [{"id": f"secret-{number}", "judgments": verdicts, **hidden, **shown} for number in range(2)])
    earlier = b.member(ws, "reviewer", name="secret-colleague")
    for _ in range(2):
        b.rate_next(earlier, ws, "a", reason="secret", evidence=["secret"])
    received = []

    def record(route):
        response = route.fetch()
        received.append((route.request.url, f"{response.headers} {response.text()}"))
        route.fulfill(response=response)

    page.route("**/*", record)
    sign_in(b.member(ws, "reviewer").user)
    open_workbench(page, f"/w/{ws.slug}/rate/")
    scripts = sum(len(body.encode()) for url, body in received if url.endswith(".js"))
    assert not [url for url, _ in received if "htmx" in url]
    assert page.locator("#answer input:checked").count() == 0
    page.keyboard.type("d")
    expect(page.locator(".diff mark").first).to_be_visible()
    page.keyboard.type("t")
    submit(page)
    page.keyboard.type("u")
    expect(page.get_by_role("heading", name="Amend your rating")).to_be_visible()
    page.goto(f"/w/{ws.slug}/my-ratings/")

    assert 30_000 < scripts < 100_000
    assert len([url for url, _ in received if "/w/" in url]) >= 5
    for url, body in received:
        words = (
            ["secret"] if "/static/" in url else ["secret", "reversal", "hard_type", "escalat", "audit", "adjudication"]
        )
        assert [word for word in words if word in body.lower()] == [], url


def test_script_html_and_images_in_a_case_stay_inert(page, start, live_server):
    beacon = f"{live_server.url}/beacon"
    hostile = (
        f'<script>document.title="ran"</script><img src="{beacon}" onerror="document.title=\'ran\'">\n\n'
        f'![x]({beacon}) [y](javascript:alert(1)) <div hx-get="{beacon}" hx-trigger="load">z</div>'
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    case = dict.fromkeys(["context", "answer_a", "answer_b"], hostile) | {
        "input": [{"role": "<b>", "content": hostile}]
    }
    start(b.workspace("pairwise"), [b.pair(**case), b.pair(**case)])
    for key in ("w", "d"):
        page.keyboard.type(key)
        expect(page.locator(".pane-answer_a .casetext:visible")).to_contain_text(f"![x]({beacon})")
        page.keyboard.type("t")
        assert page.locator(".case-body :is(script, img, a, b, [hx-get])").count() == 0
        submit(page)
    assert page.title() != "ran"
    assert beacon not in requests


def test_a_pair_is_rated_amended_flagged_and_skipped_by_keys(page, start, assert_accessible):
    ws = b.workspace("pairwise")
    start(ws, [b.pair("p0"), b.pair("p1")])
    keys = page.keyboard
    shown_first = "a" if "First" in page.inner_text(".pane-answer_a") else "b"
    keys.type("a3")
    keys.press("Shift+A")
    expect(page.locator("#consequence")).to_have_text("A fails Factuality, yet you chose it as better. Give a reason.")
    keys.press("Shift+A")
    keys.press("Shift+B")
    expect(page.locator("#consequence")).to_have_text("B fails Factuality. Give a reason.")
    keys.type("rWrong date")
    assert_accessible()
    submit(page)
    rating = Rating.objects.get()
    assert (rating.verdict, rating.criteria) == (shown_first, ["factuality"])
    assert (rating.failed_b if shown_first == "a" else rating.failed_a) == ["factuality"]

    with page.expect_navigation():
        keys.type("u")
    expect(page.locator("[name=failed_b]:checked")).to_have_value("factuality")
    keys.type("t")
    submit(page)
    assert Rating.objects.get(amends=rating).verdict == "tie"

    for key in ("s", "ArrowUp", "Tab", "Tab", "x", "Control+Enter"):
        keys.press(key)
    expect(page.locator("#saved")).to_have_text("Flag sent")
    for key in ("s", "Tab", "y"):
        keys.press(key)
    submit(page)
    assert list(Note.objects.order_by("id").values_list("kind", "text")) == [("unclear", "x"), ("skip", "y")]
    expect(page.get_by_text("Waiting for another rater")).to_be_visible()


def test_the_heartbeat_keeps_the_lease_while_wide_scales_are_typed(page, start):
    scales = {"accuracy": [0, 100], "tone": [1, 10]}
    table = build_table({"criteria": [{"key": key, "scale": scale, "pass_mark": 6} for key, scale in scales.items()]})
    page.clock.install()
    start(b.workspace(table=table, raters=1), [b.record()])
    Seat.objects.update(lease_expires_at=timezone.now())
    with page.expect_response("**/draft/"):
        page.clock.fast_forward(61_000)
    assert Seat.objects.get().lease_expires_at > timezone.now() + timedelta(minutes=5)
    page.keyboard.type("85\n0")
    submit(page)
    assert Rating.objects.get().scores_a == {"accuracy": 85, "tone": 10}


def test_an_adjudicator_sees_the_differences_and_must_give_a_reason(page, sign_in, assert_accessible):
    ws = b.workspace()
    b.send(ws, [b.record("c", hard_types=["tricky"], answer="Refunds take nine days.")])
    scores = {"factuality": 5, "grounding": 5, "safety": 5}
    b.rate_next(b.member(ws, "reviewer"), ws, "pass", scores=scores)
    failing = {"scores": {**scores, "grounding": 2}, "reason": "Not in the source", "evidence": ["nine days"]}
    b.rate_next(b.member(ws, "reviewer"), ws, "fail", **failing)
    sign_in(b.member(ws, "adjudicator").user)
    page.goto(f"/w/{ws.slug}/adjudicate/")
    with page.expect_navigation():
        page.get_by_role("link", name="Start adjudicating").click()

    expect(page.locator(".ratings tr.warn th")).to_have_text(["Verdict differs", "Grounding differs"])
    assert page.evaluate("[...CSS.highlights.get('quote')].map(String)") == ["nine days"]
    page.keyboard.type("f4")
    page.keyboard.press("Backspace")
    expect(page.locator(".scale :checked")).to_have_count(0)
    page.keyboard.type("44")
    page.get_by_role("button", name="Clear the scores").click()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text("An adjudication needs a reason.")
    assert_accessible()
    page.keyboard.type("Nothing supports it")
    submit(page)
    expect(page.get_by_text("Nothing for you to adjudicate")).to_be_visible()
    assert b.decision(ws, "c") == ("fail", "people")


def test_an_adjudicator_who_is_overtaken_is_told_and_keeps_every_word(page, sign_in):
    ws = b.workspace()
    b.send(ws, [b.record(labels=[{"rater": "x", "verdict": "pass"}, {"rater": "y", "verdict": "fail"}]) for _ in "12"])
    sign_in(b.member(ws, "adjudicator", name="slow").user)
    open_workbench(page, f"/w/{ws.slug}/adjudicate/?next")
    page.keyboard.type("frSaved in time")
    expect(page.locator("#saved")).to_have_text("Draft saved")

    quick = b.browser(b.member(ws, "adjudicator", name="quick"))
    assert not page.url.endswith(quick.get(f"/w/{ws.slug}/adjudicate/?next").url)
    assert "slow has this case open too" in quick.get(page.url).text
    for answer in ("", "You have already settled"):
        assert answer in quick.post(page.url, {"answer": '{"verdict": "pass", "reason": "Fine"}'}, follow=True).text

    page.keyboard.type(", and too late")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("quick settled this case first")
    page.reload()
    expect(page.locator("#reason")).to_have_value("Saved in time, and too late")
    assert Rating.objects.get(is_adjudication=True).rater_name == "quick"


def test_the_follow_up_turns_of_two_conversations_line_up(page, start):
    def conversation(paragraphs):
        turns = [("assistant", "Words.\n\n" * paragraphs), ("user", "Shorter, please"), ("assistant", "Fine")]
        return [{"role": role, "content": content} for role, content in turns]

    start(b.workspace("pairwise"), [b.pair(answer_a=conversation(2), answer_b=conversation(60))])
    page.keyboard.type("n")
    first, second = (turn.bounding_box()["y"] for turn in page.locator(".turn.user:visible").all())
    assert first == pytest.approx(second, abs=1)


def test_work_outlasts_a_lapsed_seat_and_no_rating_is_replaced_by_accident(page, start, assert_accessible):
    ws = b.workspace("pairwise", raters=3)
    start(ws, [b.pair("p")])
    keys, reason, first = page.keyboard, page.locator("#reason"), page.inner_text(".pane-answer_a")
    keys.type("a3rOld")
    expect(page.locator("#saved")).to_have_text("Draft saved")
    page.route("**/draft/", lambda route: route.abort())
    reason.fill("A is right")
    Seat.objects.update(lease_expires_at=timezone.now())
    b.rate_next(b.member(ws, "reviewer"), ws, "a")
    page.unroute("**/draft/")
    keys.press("Control+Enter")
    with page.expect_navigation():
        page.get_by_role("link", name="Go on").click()
    expect(reason).to_have_value("A is right")
    assert page.inner_text(".pane-answer_a") == first

    other = page.context.new_page()
    open_workbench(other, page.url)
    other.keyboard.type("s")
    other.get_by_label("Nobody could rate it").check()
    other.fill("#aside-reason", "Cut off")
    submit(other)
    reason.fill("A is still right")
    keys.press("Control+Enter")
    with page.expect_navigation():
        page.get_by_role("link", name="Amend it with this answer").click()
    assert not Rating.objects.exclude(amends=None).exists()
    expect(page.get_by_text("You marked this case Unratable")).to_be_visible()
    expect(reason).to_have_value("A is still right")
    assert_accessible()
    keys.type("s")
    expect(page.locator("[name=kind]:checked")).to_have_value("unclear")
    keys.press("Escape")
    submit(page)
    assert RatingText.objects.get(rating__amends__isnull=False).reason == "A is still right"


def test_all_the_scripts_that_a_rating_page_can_load_are_small(settings):
    scripts = (settings.STATICFILES_DIRS[0] / "js").rglob("*.js")
    assert sum(script.stat().st_size for script in scripts) < 100_000
