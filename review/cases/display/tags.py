from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from review.cases.content import COLUMNS, USERS, Content, Turns, messages_in, plain, request_in
from review.cases.display.differences import changes
from review.cases.display.transcript import EMPTY, Writer, joined, panes_of
from review.cases.media.display import Gallery
from review.cases.media.store import shelf_of

register = template.Library()
register.filter("plaintext", plain)
register.filter("request", request_in)


@register.filter
def casetext(value: Turns | None) -> SafeString:
    return Writer().turns(value)


@register.filter
def rawtext(value: Turns | None) -> SafeString:
    return Writer(raw=True).turns(value)


@register.inclusion_tag("ui/case.html", takes_context=True)
def show_case(
    context: template.Context, text: Any, model_a: str = "", model_b: str = "", answers: bool = True, case_id: int = 0
) -> dict[str, Any]:
    """`text` is a `CaseText`, or its cleared copy with its `case_id`. Generators show only when passed in."""
    content = Content(*(text[name] for name in COLUMNS)) if isinstance(text, Mapping) else text.content
    if not answers:
        content = content._replace(answer_a="", is_conversation=False)
    models = {"answer": model_a, "answer_a": model_a, "answer_b": model_b}
    shelf = shelf_of(case_id or text.case_id, content)
    gallery = Gallery(context["workspace"].slug, shelf)
    panes = [pane for pane in panes_of(content, gallery) if answers or pane.name not in models or pane.outline]
    return {"panes": [(pane, models.get(pane.name)) for pane in panes]}


def _marked(tag: str, text: str) -> str:
    return format_html("<{0}>{1}</{0}>", tag, text) if text else ""


def _diff_block(marked: Iterable[str]) -> SafeString:
    return format_html('<div class="casetext diff" dir="auto">{}</div>', joined(marked))


@register.simple_tag
def diff(before: Turns | None, after: Turns | None) -> SafeString:
    """One text, with the removed and the added words marked."""
    runs = changes(plain(before), plain(after))
    return _diff_block(escape(new) if same else _marked("del", old) + _marked("ins", new) for same, old, new in runs)


@register.simple_tag
def diff_sides(first: Turns, second: Turns) -> tuple[SafeString, SafeString]:
    """Both texts, each with the words that the other lacks marked alike, so that neither looks like the correction."""
    conversations = messages_in(first), messages_in(second)
    sides: tuple[list[str], list[str]] = [], []
    for messages in zip_longest(*conversations):  # Conversations are compared turn by turn.
        runs = list(changes(*(plain([each] if each else "") for each in messages)))
        for side, message in enumerate(messages):
            if message:
                texts = [(same, both[side]) for same, *both in runs]
                body = _diff_block(escape(text) if same else _marked("mark", text) for same, text in texts)
                sides[side].append(_turn(message["role"], body, labelled=len(conversations[side]) > 1))
    return joined(sides[0]) or EMPTY, joined(sides[1]) or EMPTY


def _turn(role: str, body: SafeString, *, labelled: bool) -> SafeString:
    heading = format_html('<div class="turn-role">{}</div>', role.capitalize()) if labelled else ""
    return format_html('<div class="turn {}">{}{}</div>', "user" if role in USERS else "reply", heading, body)
