import pytest

from judgegov.base.access.roles import OPERATOR
from review.calls.models import Call, CallText
from review.calls.runner import finish_traffic
from review.cases.queries import find_case
from review.judges.models import Judgment
from review.privacy.clearing import clear
from review.privacy.policy import ScanPolicy
from tests import builders as b
from tests import files as f
from tests.judging import called_judge, unjudged
from tests.review.calls.test_vendors import Ollama

pytestmark = pytest.mark.django_db
RED, BLUE = f.image("red"), f.image("blue", kind="JPEG")


def judged(vendor, record, *, kind="pointwise", sees=True, before=None, **options):
    ws = b.workspace(kind, judge="", unseen_media=sees)
    called_judge(ws, vendor, mode="live", settings={"sees_images": sees}, **options)
    case_ids = b.send(ws, unjudged(record), rights=["external"]).case_ids
    if before:
        before(ws)
    finish_traffic(ws, case_ids)
    return ws


def parts_of(request):
    return request.body["messages"][-1]["content"]


def test_images_go_to_openai_in_their_places_as_its_own_client_sends_them(vendor):
    from openai import OpenAI
    from openai.types.chat import ChatCompletionContentPartImageParam as Image
    from openai.types.chat import ChatCompletionContentPartTextParam as Text
    from pydantic import TypeAdapter

    ws = judged(vendor, f.browsing("run", [RED, BLUE]))
    [ours] = vendor.requests
    first, second, third = (each["text"] for each in parts_of(ours)[::2])
    content = [
        Text(type="text", text=first),
        Image(type="image_url", image_url={"url": f.url(RED, "image/png")}),
        Text(type="text", text=second),
        Image(type="image_url", image_url={"url": f.url(BLUE, "image/jpeg")}),  # It claimed to be a PNG.
        Text(type="text", text=third),
    ]
    messages = [ours.body["messages"][0], {"role": "user", "content": content}]
    assert TypeAdapter(list[Text | Image]).validate_python(content) == content
    OpenAI(base_url=vendor.url, api_key="none").chat.completions.create(**ours.body | {"messages": messages})
    assert (ours.path, ours.body) == (vendor.requests[1].path, vendor.requests[1].body)
    assert ("result_of_call_1" in first.splitlines()[-2], "result_of_call_2" in second.splitlines()[-2]) == (True, True)
    assert b.decision(ws, "run") == ("pass", "judge")
    assert f.encoded(RED) not in CallText.objects.get().request


def test_images_go_to_anthropic_as_its_own_client_sends_a_file(vendor, tmp_path):
    from anthropic import Anthropic

    judged(vendor, f.showing("c", RED), provider="anthropic")
    [ours], file = vendor.requests, tmp_path / "red.png"
    file.write_bytes(RED)
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": file}}
    messages = [{"role": "user", "content": [parts_of(ours)[0], image, parts_of(ours)[2]]}]
    Anthropic(base_url=vendor.url.removesuffix("/v1"), api_key="none").messages.create(
        **ours.body | {"messages": messages}
    )
    assert (ours.path, ours.body) == (vendor.requests[1].path, vendor.requests[1].body)


def test_images_go_to_ollama_beside_the_text(monkeypatch):
    monkeypatch.setattr("review.calls.providers.ollama._base_urls", set())
    with Ollama() as server:
        judged(server, f.browsing("run", [RED, BLUE]))
    [asked] = [each.body["messages"][-1] for each in server.requests if each.path == "/api/chat"]
    assert (asked["images"], "[image 2]" in asked["content"]) == ([f.encoded(RED), f.encoded(BLUE)], True)


def test_a_pairs_images_change_places_with_their_answers(vendor):
    vendor.judge = lambda shown: "tie"
    judged(vendor, b.pair(answer_a=f.url(RED), answer_b=f.url(BLUE)), kind="pairwise")
    orders = {tuple(each["image_url"]["url"][11:14] for each in parts_of(sent)[1::2]) for sent in vendor.requests}
    assert orders == {("png", "jpe"), ("jpe", "png")}


def test_a_pdf_goes_as_its_text_with_the_pages_that_are_pictures_and_may_be_quoted(vendor):
    vendor.judge = lambda shown: {"verdict": "pass", "evidence": [{"quote": "Returns take 30 days."}]}
    ws = judged(vendor, f.citing("c", f.pdf("Returns take 30 days.", f.photo())))
    _, page, words = parts_of(vendor.requests[0])
    assert (page["type"], "[page 1]\nReturns take 30 days." in words["text"]) == ("image_url", True)
    assert (Judgment.objects.get().evidence_found, b.decision(ws, "c")) == (True, ("pass", "judge"))


@pytest.mark.parametrize(
    ("record", "sees", "why"),
    [
        (f.showing("c", RED), False, "not marked as seeing"),
        (f.citing("c", f.pdf(f.photo())), False, "not marked as seeing"),
        (f.showing("c", "https://cdn.example/a.png"), True, "does not hold"),
        (b.record("c", reference=f.asking(f.part("https://cdn.example/a.png"))), True, "does not hold"),
        (f.showing("c", RED[:-20]), True, "can't be shown"),
        (
            b.record("c", input=f.asking({"type": "input_audio", "input_audio": {"data": f.encoded(f.sound())}})),
            True,
            "sound",
        ),
        (f.browsing("c", [RED] * 101), True, "limit of 100"),
    ],
    ids=range(7),
)
def test_a_judge_that_cannot_get_all_of_a_case_gives_no_verdict(vendor, record, sees, why):
    ws = judged(vendor, record, sees=sees)
    assert (vendor.requests, b.decision(ws, "c"), b.reasons(ws, "c")[0]) == ([], None, "no_verdict")
    assert why in Call.objects.get().detail


def test_an_outside_judge_gets_a_photo_only_once_it_is_cleared_and_without_its_camera_data(vendor):
    def cleared(ws):
        clear(actor=OPERATOR, case=find_case(ws, "c"), clear_media=True)

    def attested(ws):
        b.set_policy(ws, ScanPolicy, media_attestation="Stock photos")

    for before in (None, cleared, attested):
        judged(vendor, f.showing("c", f.photo()), external=True, before=before)
    bare = f.url(f.image("olive", kind="JPEG"), "image/jpeg")
    assert [parts_of(each)[1]["image_url"]["url"] for each in vendor.requests] == [bare, bare]
