import random

import pytest
from playwright.sync_api import expect

from review.labels.models import Rating, RatingText
from tests import builders as b
from tests.browser.workbench import open_workbench, submit
from tests.review.cases.test_conversations import CLAIMS
from tests.review.cases.test_messages import CHAT

pytestmark = pytest.mark.browser

SOURCES = [
    {"id": "1", "title": "Delivery", "url": "https://example.com/1", "text": "Parcels go by road. " * 160},
    {"id": "2", "title": "Returns", "text": "Keep the receipt. Unopened items can be returned within 30 days."},
]
ANSWER = "Thanks for asking. Items can be returned within 30 days [2]. Postage is free. Bring proof."


def start(page, sign_in, ws, record, role="reviewer"):
    b.send(ws, [{"hard_types": ["tricky"], **record}])
    sign_in(b.member(ws, role).user)
    open_workbench(page, f"/w/{ws.slug}/rate/")


def test_a_run_is_walked_and_the_call_that_went_wrong_is_marked_by_keys(page, sign_in, assert_accessible):
    result = {**CHAT[2], "content": '{"hours": [' + '{"rain": false},' * 24 + '{"wind": "gale"}]}'}
    messages = [{"role": "system", "content": "Be brief."}, *CHAT[:2], result, CHAT[3]]
    start(page, sign_in, b.workspace(raters=1), {"messages": messages, "reference": "Dry but windy."})
    wind, keys = page.locator(".data dd:text-is('gale')"), page.keyboard
    expect(page.locator(".pane-reference")).to_contain_text("Not a source")
    expect(wind).to_be_hidden()
    keys.type("nnnnom")
    expect(wind).to_be_visible()
    expect(page.locator(".turn.call.wrong")).to_be_visible()
    assert_accessible()
    keys.type("55555f")
    submit(page)
    (mark,) = RatingText.objects.get().evidence
    assert (mark["turn"], mark["call"], mark["quote"]) == (3, 1, 'weather {"city":"Oslo"}')


def test_claims_are_marked_by_keys_kept_in_a_draft_and_set_against_each_other(page, sign_in, assert_accessible):
    ws, keys = b.workspace(table=CLAIMS), page.keyboard
    start(page, sign_in, ws, b.record("c", answer=ANSWER, context=SOURCES))
    keys.type("c")
    expect(page.locator(".source.current .casetext")).to_be_visible()
    keys.type("z")
    expect(page.locator("#claim-passage")).to_have_text("Unopened items can be returned within 30 days.")
    keys.type("yi")
    keys.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Mark this sentence")
    expect(page.locator("#saved")).to_have_text("Draft saved")
    page.reload()
    expect(page.locator("#claim-count")).to_have_text("4 of 4")
    keys.type("y")
    expect(page.get_by_role("alert")).to_contain_text("Select the passage")
    keys.type("/Keep the receipt")
    keys.press("Escape")
    keys.type("y5")
    assert_accessible()
    submit(page)
    assert (Rating.objects.get().verdict, Rating.objects.get().failed_a) == ("fail", ["grounding"])
    assert RatingText.objects.get().claims == [
        {
            "quote": "Items can be returned within 30 days [2].",
            "verdict": "supported",
            "source": "2",
            "passage": "Unopened items can be returned within 30 days.",
        },
        {"quote": "Postage is free.", "verdict": "unsupported"},
        {"quote": "Bring proof.", "verdict": "supported", "source": "2", "passage": "Keep the receipt"},
    ]

    claim = {"quote": "Postage is free", "verdict": "supported", "source": "1"}
    rest = {**claim, "quote": ANSWER.split(" Postage")[0]}
    review = b.rate_next(
        b.member(ws, "reviewer"), ws, "pass", claims=[claim, rest, {**claim, "quote": "Bring proof."}]
    ).review_id
    sign_in(b.member(ws, "adjudicator").user)
    open_workbench(page, f"/w/{ws.slug}/adjudicate/{review}/")
    row = page.locator(".ratings tr:has(.claim-words)")
    expect(row.locator("td")).to_have_text(["Unsupported", "Supported source 1"])


def test_evidence_in_either_answer_of_a_pair_is_selected_by_keys(page, sign_in):
    answer = "It opens at nine. It closes at five. Dogs are welcome."
    start(page, sign_in, b.workspace("pairwise"), b.pair(answer_a=answer, answer_b=answer))
    for key in ("v", "e", "1", "v", "v", "ArrowDown", "Shift+ArrowDown", "e", "Enter", "t"):
        page.keyboard.press(key)
    submit(page)
    first, second = RatingText.objects.get().evidence
    assert (first["quote"], second["quote"]) == ("It opens at nine.", "It closes at five. Dogs are welcome.")
    assert {first["source"], second["source"]} == {"answer_a", "answer_b"}


SHOWN = """() => [
    [...document.querySelectorAll(".claim-track i")].map((dot) => dot.className.replace(/ ?current/, "")),
    [...new FormData(document.querySelector("#answer"))].slice(1),
    document.querySelector("#evidence").textContent,
]"""


def test_any_state_of_the_page_comes_back_equal_after_a_reload_or_a_pause(page, sign_in):
    ws, dice = b.workspace(table=CLAIMS), random.Random(4)
    answer = " ".join(f"Items of kind {number} can be returned." for number in range(8))
    start(page, sign_in, ws, b.record(answer=answer, context=SOURCES))
    url, dots = f"/w/{ws.slug}/rate/", page.locator(".claim-track i")

    def comes_back(way):
        before = page.evaluate(SHOWN)
        if way == "pause":
            page.get_by_role("button", name="Pause").click()
            page.wait_for_url("**/waiting/")
            page.evaluate("sessionStorage.clear()")  # As on another machine.
        elif way == "saved":
            expect(page.locator("#saved")).to_have_text("Draft saved")
        open_workbench(page, url)
        assert page.evaluate(SHOWN) == before
        return before

    dots.nth(6).click()
    page.keyboard.type("yz5p")
    assert comes_back("saved")[0] == [*[""] * 6, "supported", "none"]
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Mark this sentence")
    for way in ("unsent", "pause", "saved", "pause"):
        for _ in range(3):
            dots.nth(dice.randrange(8)).click()
            page.keyboard.type(dice.choice("yzzix") + dice.choice(["", "2", "5", "f"]))
        comes_back(way)
