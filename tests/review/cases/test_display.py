import html
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review.cases.claims import sentences_of
from review.cases.content import Content
from review.cases.display.differences import changes
from review.cases.display.tags import casetext, diff, diff_sides, rawtext
from review.cases.display.transcript import panes_of
from review.cases.records import CaseRecord
from tests.review.cases.test_messages import CALL, CHAT

FORMATTING = {"div", "p", "br", "em", "i", "strong", "code", "pre", "ul", "ol", "li", "blockquote", "hr", "span"}
TABLES = {"table", "thead", "tbody", "tr", "th", "td"}
PIECES = [*"<>[]()!`*#|-:\n \"'&", "```", "<script>", "<img src=x>", "http://example.com", "word", "|-:|\n"]


def visible(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_becomes_anything_but_formatting(text):
    for markup in (casetext(text), rawtext(text), casetext([{"role": text, "content": text}])):
        for tag, attributes in re.findall(r"<(\w+)([^>]*)>", markup):
            assert tag in FORMATTING | TABLES
            names = set(re.findall(r'([\w-]+)="[^"]*"', attributes))
            assert names <= {"class", "dir", "start", "value", "data-turn", "data-call", "data-text"}


@pytest.mark.parametrize(
    "text",
    [
        "<!-- secret -->",
        "[1]: http://example.com/secret",
        "[harmless](http://example.com/secret)",
        "![](http://example.com/secret.png)",
        "| a |\n|---|\n| b | secret |",
        "```python secret\ncode\n```",
        ">" * 40 + " secret",
        "- " * 40 + "secret",
    ],
)
def test_markdown_hides_nothing_from_the_reader(text):
    assert "secret" in visible(casetext(text))


def test_arithmetic_names_and_numbering_survive_formatting():
    assert visible(casetext("2*x*y + a**2 + b**2 in __init__")).strip() == "2*x*y + a**2 + b**2 in __init__"
    assert "<strong>bold</strong> and <em>slanted</em>" in casetext("**bold** and *slanted*")
    assert '<li value="4">' in casetext("1. one\n4. four")


def test_code_and_aligned_tables_are_formatted():
    markup = casetext("```py\nx < 1\n```\n\n| a |\n|--:|\n| 1 |")
    assert '<pre><code class="language-py">x &lt; 1' in markup
    assert '<td class="md-right">1</td>' in markup


def test_conversations_and_sources_are_labelled():
    assert visible(casetext([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": ""}])).split() == [
        "1UserHi",
        "2AssistantEmpty",
    ]
    assert "Source 2" in panes_of(Content("Q", ["one", "two"], "A"))[1].html


def test_diff_marks_words_and_escapes_them():
    assert "<del>red </del><ins>blue </ins>&lt;b&gt;" in diff("a red <b>", "a blue <b>")


def test_chinese_is_compared_by_character():
    first, second = diff_sides("我喜欢猫", "我喜欢狗")
    assert "我喜欢<mark>猫</mark>" in first
    assert "我喜欢<mark>狗</mark>" in second


def page_of(content):
    return "".join(pane.html for pane in panes_of(content))


def test_a_call_stands_beside_its_own_result_and_a_late_result_stays_late():
    calls = [{**CALL, "id": name, "function": {"name": name, "arguments": '{"price":12.50}'}} for name in "xyz"]
    results = [{"role": "tool", "tool_call_id": name, "content": f"from-{name}"} for name in "yxz"]
    messages = [CHAT[0], {"role": "assistant", "tool_calls": calls}, *results[:2], CHAT[3], results[2]]
    text = visible(page_of(Content.of_conversation(messages, None, None)))
    assert re.findall(r"2[xyz]|from-.|No result|It rains", text) == [
        *("2x", "from-x", "2y", "from-y", "2z", "No result", "It rains", "from-z")
    ]
    assert "price 12.50" in text


def test_a_citation_opens_only_a_source_that_exists_and_hides_only_that_sources_address():
    sources = [{"id": "1", "url": "https://a.example/x", "text": "A"}, {"id": "faq", "text": "B"}]
    answer = "One [[1]](https://a.example/x), two [1, faq], none [7], `[1]` and [1](https://b.example/y)."
    markup = page_of(Content("Q", sources, answer))
    assert re.findall(r'data-cite="(\d)"', markup) == ["1", "1", "2", "1"]
    assert re.findall(r"<span hidden>(.*?)</span>", markup) == ["(https://a.example/x)"]
    assert all(kept in markup for kept in ("[7]", "<code>[1]</code>", "(https://b.example/y)"))


def test_a_medium_is_a_marked_gap():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/cat.png"}}
    markup = page_of(Content([{"role": "user", "content": [image]}], None, "A cat."))
    assert "Image not shown https://example.com/cat.png" in visible(markup)
    assert not re.search("<img|src=|href=", markup)


@pytest.mark.parametrize("prefix", ["", "> ", "  "])
def test_a_wide_table_of_short_rows_is_not_padded_out(prefix):
    lines = ["|a" * 250 + "|", "|-" * 250 + "|", *["|"] * 1900]
    text = "\n".join(prefix + line for line in lines)
    assert len(casetext(text)) < 5 * len(text)


def test_repeated_patterns_never_blow_a_page_up_or_lose_text_in_a_comparison():
    chance = random.Random(12)
    parts = [*PIECES, "|a" * 40 + "|\n" + "|-" * 40 + "|\n", "|\n", "[1]", "[[1]](", '{"a":', "1. ", "我", "a. B", "_"]
    for _ in range(40):
        first, second = ("".join(chance.choices(parts, k=chance.randint(1, 6))) for _ in "ab")
        first, second = (first * 3000)[:3000], (first + second * 3000)[:3000]
        messages = [{"role": "assistant", "content": first}, {**CHAT[2], "content": second}]
        content = Content.of_conversation(messages, "S", None)
        assert len(page_of(content)) < 60 * 6000
        assert all(each.quote in first for each in sentences_of(content))
        _, old, new = zip(*changes(first, second), strict=True)
        assert ("".join(old), "".join(new)) == (first, second)


def test_long_answers_are_still_compared():
    chance = random.Random(1)
    sentences = [f"Item {chance.randrange(40)} holds. " for _ in range(7000)]
    changed = [*sentences[:3000], "This one is new. ", *sentences[3000:]]
    assert [run for run in changes("".join(sentences), "".join(changed)) if not run[0]] == [
        (False, "", "This one is new. ")
    ]


def test_tool_definitions_show_above_a_chat_and_under_their_calls_and_gaps_show_unfolded():
    schema = {"required": ["<city>"]}
    sent = [{"name": CALL["function"]["name"], "input_schema": schema}, {"type": "web_search", "max_uses": 3}]
    lost = {"role": "system", "content": [{"type": "gap", "gap": "<Lost>"}]}
    messages = [{"role": "user", "content": "Q"}, {"role": "assistant", "tool_calls": [CALL]}, lost]
    content = CaseRecord(messages=messages, tools=sent).content
    markup = page_of(content)
    assert (markup.count("&lt;city&gt;"), markup.count("max_uses"), content.has_gaps) == (2, 1, True)
    assert '</div><p class="gap">&lt;Lost&gt;</p>' in markup
    assert CaseRecord(**content.as_record()).content == content
    assert "&lt;city&gt;" in page_of(CaseRecord(input="Q", answer="A", tools=sent).content)
