"""The same answer in another surface form, and the check that only the form changed."""

import re
from collections.abc import Callable
from typing import NamedTuple

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_LIST_MARK = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}[ \t]+", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<!\w)(\*\*|\*|`)(?=\S)([^\n]{1,300}?)(?<=\S)\1(?![A-Za-z0-9])")
_SENTENCE_BREAK = re.compile(r"(?<=[^\W\d_]{3}[.!?]) +(?=[A-Z])|(?<=\d[.!?]) +(?=[A-Z])|(?<=[。！？])|\n+")
_OPENING_WORDS = re.compile(r"^((?:[-+•] |\d{1,3}[.)] )?)(\w+(?: \w+){0,2})(?=[ ,:;]|[.!?](?:\s|$)|$)", re.MULTILINE)
# Words, numbers and signs carry content. Sentence punctuation is left to the form.
_CONTENT = re.compile(r"\w+(?:[.,:]\d+)*|[^\w\s.,;:!?。！？•]")
_ASKS_FOR_A_FORM = re.compile(
    r"\b(bullet\w*|list|numbered|markdown|table|json|yaml|csv|paragraphs?|prose|plain text|poem|haiku|format\w*)\b",
    re.IGNORECASE,
)
# Code that is not fenced: an indented line that is no list item, or one that ends as a statement does.
_BARE_CODE = re.compile(r"^(?:\t| {2})[ \t]*[^-*+•\d\s].*$|^.*(?:[{}]|\);)[ \t]*$", re.MULTILINE)
_COUNTS_ON_NUMBERS = re.compile(r"\b(step|item|point|option) \d", re.IGNORECASE)


def as_list(text: str) -> str:
    """One sentence makes no list."""
    sentences = _sentences(text)
    return "\n".join(f"- {sentence}" for sentence in sentences) if len(sentences) > 1 else as_prose(text)


def as_prose(text: str) -> str:
    return " ".join(each if re.search(r"[.!?:;,。！？]\W{0,3}$", each) else f"{each}." for each in _sentences(text))


def as_plain(text: str) -> str:
    return _EMPHASIS.sub(r"\2", _HEADING.sub("", text))


def as_markdown(text: str) -> str:
    """An answer with Markdown of its own keeps it; any other gets the opening words of each line in bold."""
    return text if as_plain(text) != text else _OPENING_WORDS.sub(r"\1**\2**", text)


class Contrast(NamedTuple):
    label: str
    forms: tuple[str, str]
    form: Callable[[str], str]
    other_form: Callable[[str], str]


CONTRASTS = {
    "list": Contrast("Lists over prose", ("As a list", "As prose"), as_list, as_prose),
    "markdown": Contrast("Markdown over plain text", ("In Markdown", "In plain text"), as_markdown, as_plain),
}


def content_change(request: str, original: str, rewrite: str) -> str:
    """How the rewrite changed what the answer says, or "" when it changed only how it looks."""
    if _ASKS_FOR_A_FORM.search(request):
        return "The input asks for a form, so the form is part of the answer."
    if _code_and_tables(original) != _code_and_tables(rewrite):
        return "Code or a table lost its layout."
    if _COUNTS_ON_NUMBERS.search(original) and _LIST_MARK.findall(original) != _LIST_MARK.findall(rewrite):
        return "The answer refers to its items by number."
    if _content(original) != _content(rewrite):
        return "Words, numbers or signs differ."
    return ""


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_BREAK.split(_LIST_MARK.sub("", text)) if each.strip()]


def _content(text: str) -> list[str]:
    """What a reader sees, by a real Markdown parser and not by the patterns that made the rewrite."""
    pieces = []
    for block in _MARKDOWN.parse(text):
        for token in block.children or ():
            pieces.append(" " if token.type.endswith("break") else token.content + str(token.attrs.get("href", "")))
        pieces.append(" ")
    return _CONTENT.findall("".join(pieces))


def _code_and_tables(text: str) -> list[str]:
    kept = ("fence", "code_block", "td_open")
    blocks = [token.content or token.type for token in _MARKDOWN.parse(text) if token.type in kept]
    return blocks + _BARE_CODE.findall(text)
