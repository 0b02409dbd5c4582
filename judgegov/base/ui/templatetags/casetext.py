"""Shows case text, which is untrusted: it may be formatted, but can never run, load, link or hide anything."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

register = template.Library()

CaseValue = str | list[str] | list[dict[str, str]] | None

# Above these sizes formatting and word-by-word comparison would make a page slow.
MAX_MARKDOWN_CHARACTERS = 50_000
MAX_DIFF_WORDS = 3_000
# The parser drops whatever is nested deeper than its limit, so such text is shown as written.
MAX_NESTING = 20
# Chinese and Japanese put no spaces between words, so they are compared by character.
CJK = "\u3040-\u30ff\u3400-\u9fff"
OPERAND = re.compile(r"[A-Za-z0-9)\]]")
WORD = re.compile(rf"(?:[{CJK}]|[^\W{CJK}]+|\S)\s*|\s+")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Links and images stay as written: a rater must see the address that an answer cites.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": MAX_NESTING})
    return parser.enable("table").disable(["link", "image", "autolink", "reference", "entity", "escape", "lheading"])


def _as_written(text: str) -> SafeString:
    return format_html('<div class="casetext raw" dir="auto">{}</div>', text)


def _keep_operators(inline: list["Token"]) -> None:
    """Markdown reads `2*x*y` and `__init__` as emphasis and drops the marks, which changes what they say."""
    opened: list[bool] = []
    for index, token in enumerate(inline):
        if token.tag not in ("em", "strong"):
            continue
        if token.nesting == 1:
            before = inline[index - 1].content if index else ""
            opened.append("_" in token.markup or bool(OPERAND.search(before[-1:])))
        if opened[-1] if token.nesting == 1 else opened.pop():
            token.type, token.content = "text", token.markup


def _formatted(text: str) -> SafeString:
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        return _as_written(text)
    parser = _parser()
    tokens = parser.parse(text)
    lines = re.split(r"\r\n?|\n", text)
    columns = 0
    for token in tokens:
        if token.level >= MAX_NESTING - 1:
            return _as_written(text)
        if token.type == "tr_open" and token.map:
            cells = lines[token.map[0]].strip().strip("|").count("|") + 1
            columns = columns or cells
            if cells > columns:  # Markdown would drop the extra cells.
                return _as_written(text)
        elif token.type == "table_close":
            columns = 0
        elif token.type == "fence" and len(token.info.split()) > 1:  # Only a language name may go unshown.
            token.content, token.info = f"{token.info}\n{token.content}", ""
        elif token.type.startswith("heading"):  # A case's headings are no part of the page's outline.
            token.tag = "p"
            token.attrs = {"class": "md-heading"} if token.nesting == 1 else {}
        elif token.type == "list_item_open" and token.info:  # Markdown would renumber a miscounted list.
            token.attrs["value"] = token.info
        elif token.children:
            _keep_operators(token.children)
        elif alignment := token.attrs.pop("style", None):
            token.attrs["class"] = "md-" + str(alignment).removeprefix("text-align:")
    html = parser.renderer.render(tokens, parser.options, {})
    html = html.replace("<table>", '<div class="md-table"><table>').replace("</table>", "</table></div>")
    return format_html('<div class="casetext" dir="auto">{}</div>', mark_safe(html))


def _parts(value: CaseValue) -> Iterator[tuple[str, str, str]]:
    """Each message or source as its kind, its label and its text."""
    items: list[Any] = [value] if isinstance(value, str) else value or []
    for position, item in enumerate(items, 1):
        if isinstance(item, dict):
            role = item["role"]
            if len(items) == 1 and role in ("user", "assistant"):
                yield "reply", "", item["content"]
            else:
                yield role if role in ("user", "system") else "reply", role.capitalize(), item["content"]
        else:
            yield "source", f"Source {position}" if len(items) > 1 else "", item


def _render(value: CaseValue, show: Callable[[str], SafeString]) -> SafeString:
    return _turns(value, [show(text) for _, _, text in _parts(value)])


def _turns(value: CaseValue, bodies: list[SafeString]) -> SafeString:
    nothing = mark_safe('<p class="muted"><i>Empty</i></p>')
    turns = []
    for (kind, label, text), body in zip(_parts(value), bodies, strict=True):
        heading = format_html('<div class="turn-role">{}</div>', label) if label else ""
        turns.append((kind, heading, body if text.strip() else nothing))
    return format_html_join("", '<div class="turn {}">{}{}</div>', turns) or nothing


@register.filter
def casetext(value: CaseValue) -> SafeString:
    return _render(value, _formatted)


@register.filter
def rawtext(value: CaseValue) -> SafeString:
    return _render(value, _as_written)


@register.filter
def plaintext(value: CaseValue) -> str:
    return "\n\n".join(text for _, _, text in _parts(value))


@register.inclusion_tag("ui/case.html")
def show_case(text: Any, model_a: str = "", model_b: str = "") -> dict[str, Any]:
    return {"text": text, "model_a": model_a, "model_b": model_b}


def _changes(before: CaseValue, after: CaseValue) -> Iterator[tuple[bool, str, str]]:
    """Runs of text, as whether they are the same in both and what each side has."""
    texts = plaintext(before), plaintext(after)
    old, new = (WORD.findall(text) for text in texts)
    long = max(len(old), len(new)) > MAX_DIFF_WORDS
    if long:
        old, new = (text.splitlines(keepends=True) for text in texts)
    matcher = SequenceMatcher(None, [word.strip() for word in old], [word.strip() for word in new])
    for change, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield change == "equal", "".join(old[old_from:old_to]), "".join(new[new_from:new_to])


def _marked(tag: str, text: str) -> str:
    return format_html("<{0}>{1}</{0}>", tag, text) if text else ""


def _diff_block(pieces: list[str]) -> SafeString:
    return format_html('<div class="casetext diff" dir="auto">{}</div>', mark_safe("".join(pieces)))


@register.simple_tag
def diff(before: CaseValue, after: CaseValue) -> SafeString:
    """One text, with the removed and the added words marked."""
    changes = _changes(before, after)
    return _diff_block(
        [escape(new) if same else _marked("del", old) + _marked("ins", new) for same, old, new in changes]
    )


@register.simple_tag
def diff_sides(first: CaseValue, second: CaseValue) -> tuple[SafeString, SafeString]:
    """Both texts, each with the words that the other lacks marked alike, so that neither looks like the correction."""
    texts = [[text for _, _, text in _parts(value)] for value in (first, second)]
    left, right = [], []
    for one, other in zip_longest(*texts, fillvalue=""):  # Conversations are compared turn by turn.
        changes = list(_changes(one, other))
        left.append(_diff_block([escape(old) if same else _marked("mark", old) for same, old, _ in changes]))
        right.append(_diff_block([escape(new) if same else _marked("mark", new) for same, _, new in changes]))
    return _turns(first, left[: len(texts[0])]), _turns(second, right[: len(texts[1])])
