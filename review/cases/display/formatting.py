"""One text as Markdown, as data or as written."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from review.cases.content import Source, as_data

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Above these sizes formatting would make a page slow.
MAX_FORMATTED = 50_000
MAX_LINES, MAX_CELLS = 2_000, 3_000
# The parser drops whatever is nested deeper than its limit, so such text is shown as written.
MAX_NESTING = 20
OPERAND = re.compile(r"[A-Za-z0-9)\]]")
TABLE_RULE = re.compile(r"[\s>|:-]+")
CITATION = re.compile(
    r"(?:\[\[([^\[\]\n]{1,80})\]\]|[\[【]\^?([^\[\]【】\n]{1,80})[\]】])(\([^\s()]{1,500}\))?([.,;]?)"
)
PAGED = re.compile(r"(.+?)(?:[,:]? ?(?:pp?\.?|pages?) ?|:|#page=)([0-9]{1,4})(?:[-–][0-9]+)?", re.IGNORECASE)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Links and images stay as written: a rater must see the address that an answer cites.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": MAX_NESTING})
    return parser.enable("table").disable(["link", "image", "autolink", "reference", "entity", "escape", "lheading"])


def as_written(text: str) -> SafeString:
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


def _table_cells(lines: Sequence[str]) -> int:
    """At least as many as Markdown would make: it pads every row to the width of its table."""
    cells = width = 0
    for line in lines:
        if not line.strip(" \t"):
            width = 0
        elif "|" in line and TABLE_RULE.fullmatch(line):
            width = max(width, line.count("|") + 1)
        cells += width
    return cells


def _cite(inline: list["Token"], sources: Sequence[Source]) -> None:
    """Turns [1] or [1, p. 42] into a button. An address after it is folded away only if it is that source's."""
    places = {source.id: place for place, source in reversed(list(enumerate(sources, 1)))}

    def buttons(found: re.Match[str]) -> str:
        names = [name.strip() for name in (found[1] or found[2]).split(",")]
        if not all(name in places for name in names):
            paged = PAGED.fullmatch(words := found[1] or found[2])
            if paged and paged[1] in places and sources[places[paged[1]] - 1].file:
                button = '<button type="button" class="cite" data-cite="{}" data-page="{}">{}</button>{}'
                return format_html(button, places[paged[1]], int(paged[2]), words, (found[3] or "") + found[4])
            return escape(found[0])
        button = '<button type="button" class="cite" data-cite="{0}" aria-label="Source {1}">{1}</button>'
        address = found[3] or ""
        shown = "".join(format_html(button, places[name], name) for name in names)
        if address and address[1:-1] != sources[places[names[0]] - 1].url:
            return shown + escape(address + found[4])
        folded = format_html("<span hidden>{}</span>", address) if address else ""
        return f'<span class="nowrap">{shown}{folded}{found[4]}</span>'

    for token in inline:
        if token.type == "text" and CITATION.search(token.content):
            html, at = [], 0
            for found in CITATION.finditer(token.content):
                html += [escape(token.content[at : found.start()]), buttons(found)]
                at = found.end()
            token.type, token.content = "html_inline", "".join(html) + escape(token.content[at:])


def formatted(text: str, sources: Sequence[Source] = ()) -> SafeString:
    if len(text) > MAX_FORMATTED:
        return as_written(text)
    lines = re.split(r"\r\n?|\n", text)
    if len(lines) > MAX_LINES or _table_cells(lines) > min(MAX_CELLS, 2 * len(text)):
        return as_written(text)
    parser = _parser()
    tokens = parser.parse(text)
    columns = 0
    for token in tokens:
        if token.level >= MAX_NESTING - 1:
            return as_written(text)
        if token.type == "tr_open" and token.map:
            cells = lines[token.map[0]].strip().strip("|").count("|") + 1
            columns = columns or cells
            if cells > columns:  # Markdown would drop the extra cells.
                return as_written(text)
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
            if sources:
                _cite(token.children, sources)
        elif alignment := token.attrs.pop("style", None):
            token.attrs["class"] = "md-" + str(alignment).removeprefix("text-align:")
    html = parser.renderer.render(tokens, parser.options, {})
    html = html.replace("<table>", '<div class="md-table"><table>').replace("</table>", "</table></div>")
    return format_html('<div class="casetext" dir="auto">{}</div>', mark_safe(html))


def laid_out(text: str) -> SafeString:
    """A tool's arguments or result: JSON as names and values, anything else as written."""
    data = as_data(text) if len(text) <= MAX_FORMATTED else None
    if not data:
        return as_written(text)
    return format_html('<div class="casetext data">{}</div>', mark_safe(_data(data)))


def _data(value: Any) -> str:
    if _is_single(value):
        return _single(value)
    if isinstance(value, dict):
        row = '<div class="{}"><dt>{}</dt> <dd>{}</dd></div> '
        rows = (row.format("pair" if _fits_a_line(v) else "nest", escape(key), _data(v)) for key, v in value.items())
        return f"<dl>{''.join(rows)}</dl>"
    if _fits_a_line(value):
        return '<span class="muted">, </span>'.join(map(_single, value))
    if _is_table(value):
        head = "".join(f"<th>{escape(key)}</th> " for key in value[0])
        body = "".join(f"<tr>{''.join(f'<td>{_single(row[key])}</td> ' for key in value[0])}</tr>" for row in value)
        return f'<div class="md-table" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'
    return f"<ol>{''.join(f'<li>{_data(item)}</li>' for item in value)}</ol>"


def _is_single(value: Any) -> bool:
    return not (value and isinstance(value, dict | list))


def _fits_a_line(value: Any) -> bool:
    return _is_single(value) or (isinstance(value, list) and all(map(_is_single, value)))


def _is_table(rows: list[Any]) -> bool:
    flat = all(isinstance(row, dict) and 0 < len(row) <= 4 and all(map(_is_single, row.values())) for row in rows)
    return flat and len(rows) > 1 and all(row.keys() == rows[0].keys() for row in rows)


def _single(value: Any) -> str:
    """The number 1 must look different from the text "1"."""
    if isinstance(value, str) and value:
        return escape(value)
    written = str(value).lower() if isinstance(value, bool) else "null" if value is None else str(value) or '""'
    return f'<span class="literal">{written}</span>'
