import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgegov.base.ui.templatetags.casetext import casetext, diff, diff_sides, rawtext

FORMATTING = {"div", "p", "br", "em", "i", "strong", "code", "pre", "ul", "ol", "li", "blockquote", "hr"}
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
            assert set(re.findall(r'(\w+)="[^"]*"', attributes)) <= {"class", "dir", "start", "value"}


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
        "UserHi",
        "AssistantEmpty",
    ]
    assert "Source 2" in casetext(["one", "two"])


def test_diff_marks_words_and_escapes_them():
    assert "<del>red </del><ins>blue </ins>&lt;b&gt;" in diff("a red <b>", "a blue <b>")


def test_chinese_is_compared_by_character():
    first, second = diff_sides("我喜欢猫", "我喜欢狗")
    assert "我喜欢<mark>猫</mark>" in first
    assert "我喜欢<mark>狗</mark>" in second
