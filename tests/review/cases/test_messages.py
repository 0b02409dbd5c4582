"""One exchange, as each vendor writes it."""

import json
import random

import pytest

from review.cases.content import Content, as_data, rewritten, texts_in
from review.cases.messages import read_messages
from review.cases.parsing import RawRow, parse_record
from review.cases.records import CaseRecord
from review.imports.checking import Incoming

CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
CHAT = [
    {"role": "user", "content": "Weather?"},
    {"role": "assistant", "content": None, "reasoning_content": "Look it up.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": '{"rain":true}'},
    {"role": "assistant", "content": "It rains."},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": "Weather?"}]},
    {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Look it up."}]},
    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "weather", "arguments": '{"city":"Oslo"}'},
    {"type": "function_call_output", "call_id": "c1", "output": '{"rain":true}'},
    {"role": "assistant", "content": [{"type": "output_text", "text": "It rains.", "annotations": []}]},
]
ANTHROPIC = [
    {"role": "user", "content": "Weather?"},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Look it up.", "signature": "abc"},
            {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": '{"rain":true}'}]}
        ],
    },
    {"role": "assistant", "content": "It rains."},
]
OPENTELEMETRY = [
    {"role": "user", "parts": [{"type": "text", "content": "Weather?"}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "reasoning", "content": "Look it up."},
            {"type": "tool_call", "id": "c1", "name": "weather", "arguments": {"city": "Oslo"}},
        ],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": {"rain": True}}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "It rains."}]},
]
SHAPES = [CHAT, RESPONSES, ANTHROPIC, OPENTELEMETRY]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_conversation_wherever_it_stands(shape):
    whole = CaseRecord(messages=shape).content
    assert whole.as_record() == {"messages": CHAT}
    assert (whole.input, whole.answer_a) == (CHAT[:1], CHAT[1:])
    assert CaseRecord(input=shape[:1], answer_a=shape[1:], answer_b="").content.answer_a == CHAT[1:]


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "AAAA"},
    ],
)
def test_an_image_is_kept_and_is_no_text(part):
    content = CaseRecord(input=[{"role": "user", "content": [part]}], answer="A cat.").content
    assert content.input[0]["content"] == [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]
    assert content.has_media
    assert [text for _, text in texts_in(content)] == ["A cat."]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": []}, "messages: can't be empty"),
        ({"messages": "Hi"}, "messages: must be a list of messages"),
        ({"messages": CHAT, "input": "Hi"}, "messages: holds the whole conversation"),
        (
            {"messages": [{"role": "user", "contnet": "Hi"}]},
            "message 1: contnet is not a known field; did you mean con",
        ),
        ({"messages": [{"role": "user", "content": [{"type": "hologram"}]}]}, "'hologram' is not a known type of part"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"id": "1"}]}]}, "a tool call needs a function"),
        ({"messages": CHAT, "context": [{"txt": "x"}]}, "context[0].txt: is not a known field; did you mean text?"),
        ({"messages": CHAT, "labels": [{"rater": "r", "claims": [{"quote": "x"}]}]}, "claims[0].verdict: is required"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(fields, message):
    (problem,) = parse_record(RawRow("", fields))
    assert message in str(problem)


def test_a_mangled_conversation_is_refused_or_read_for_good():
    chance = random.Random(15)
    junk = [None, "", "x", 7, True, [], {}, ["x"], [{}], {"type": "text"}, [{"type": 3}], "tool", "image", "tool_call"]

    def mangled(value):
        if chance.random() < 0.04:
            return chance.choice(junk)
        if isinstance(value, dict):
            return {key: mangled(item) for key, item in value.items() if chance.random() > 0.02}
        return [mangled(item) for item in value] if isinstance(value, list) else value

    parsed = [parse_record(RawRow("", {"messages": mangled(chance.choice(SHAPES))})) for _ in range(1500)]
    accepted = [each for each in parsed if isinstance(each, CaseRecord)]
    assert 200 < len(accepted) < 1400
    for record in accepted:
        assert read_messages(record.messages) == record.messages
        assert rewritten(record.messages, str) == record.messages
        assert isinstance(record.content.has_media, bool)


def test_ids_and_digests_of_the_first_release_hold():
    record = CaseRecord(input=[{"role": "user", "content": "Hi"}], context=["S"], answer="Hello", model="m")
    assert (record.id, Incoming("", record).digest) == ("c43e40f5557b80cb5509", "34eb8f469824df3fd8c4ee3c10d32211")


def test_escaped_text_in_a_tools_json_is_read_and_rewritten_and_stays_json():
    call = {**CALL, "function": {"name": "mail", "arguments": r'{"to":"ann\u0040example.com","price":12.50}'}}
    messages = [{"role": "assistant", "content": None, "tool_calls": [call]}, CHAT[2]]
    assert "ann@example.com" in [text for _, text in texts_in(messages)]
    after = rewritten(messages, lambda text: text.replace("ann@example.com", "[EMAIL_1]").replace("function", "?"))
    assert json.loads(after[0]["tool_calls"][0]["function"]["arguments"]) == {"to": "[EMAIL_1]", "price": 12.5}
    assert after[1] == CHAT[2]


@pytest.mark.parametrize(
    "text", ['{"a":"hidden","a":1}', r'["\u0000"]', r'["\ud800"]', "[" * 99 + "]" * 99, "[" * 10**5]
)
def test_json_that_would_lose_text_or_be_unsafe_stays_text(text):
    assert as_data(text) is None


def test_the_reference_is_no_source_but_a_tools_result_is():
    content = Content.of_conversation(CHAT, None, "Rain all day.")
    assert "Rain all day." not in str([content.quotable, content.grounds, content.given])
    assert '{"rain":true}' in content.grounds
