"""Messages as a chat, and sources as a list. Built in Python, since a template is several times slower a message."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from review.cases.content import (
    INSTRUCTORS,
    TITLES,
    USERS,
    Content,
    Piece,
    Source,
    Turns,
    as_data,
    is_reply,
    is_result,
    messages_in,
    pieces,
    plain,
)
from review.cases.display.definitions import Definitions
from review.cases.display.formatting import as_written, formatted, laid_out
from review.cases.media.display import Gallery

# What one page formats in all. The rest is shown as written.
BUDGET = 150_000
SHORT_RESULT, SHORT_SOURCES, PREVIEW = 240, 3_000, 140
EMPTY = mark_safe('<p class="muted"><i>Empty</i></p>')
_MARKS = re.compile(r"[\s*#`]+")
_ERROR = re.compile(r"\s*error\b", re.IGNORECASE)
Message = Mapping[str, Any]


class Step(NamedTuple):
    """A place to jump to: what someone said, or one tool call."""

    turn: int
    kind: str
    label: str
    text: str
    call: int = 0
    failed: bool = False


class Pane(NamedTuple):
    name: str
    title: str
    html: SafeString
    outline: Sequence[Step] = ()


def joined(markup: Iterable[str]) -> SafeString:
    return mark_safe("".join(markup))


def reads_as_chat(content: Content) -> bool:
    several = any(len(messages_in(turns)) > 1 for turns in (content.input, content.answer_a))
    return content.kind == "pointwise" and (content.is_conversation or several)


def panes_of(content: Content, gallery: Gallery | None = None, *, raw: bool = False) -> list[Pane]:
    """Messages are numbered through the input and on through each answer."""
    writer = Writer(content.sources, raw, tools=Definitions(content.tools or ()), gallery=gallery or Gallery())
    chat = reads_as_chat(content)
    asked, panes = messages_in(content.input, "user"), {}
    if chat:
        history = joined([writer.tools.listed(), writer.turns(asked, labelled=True) if asked else ""])
        judged = writer.turns(content.answer_a, len(asked) + 1, labelled=True)
        earlier = any(map(is_reply, asked)) and not content.is_conversation
        line = mark_safe('<p class="divider">The answer to rate</p>') if earlier else ""
        html = format_html('<div class="chat"><div data-part="input">{}</div>{}{}</div>', history, line, judged)
        panes["answer"] = Pane("answer", "Conversation", html, writer.steps[:])
    for name, part in sorted(content.parts().items(), key=lambda each: each[0] == "context"):
        if name == "context":
            panes[name] = Pane(name, TITLES[name], writer.source_list())
        elif name == "input" and not chat:
            panes[name] = Pane(name, TITLES[name], joined([writer.tools.listed(), writer.turns(part, cites=False)]))
        elif name != "tools" and not (chat and name in ("input", "answer")):
            first = len(asked) + 1 if name.startswith("answer") else 1
            panes[name] = Pane(name, TITLES[name], writer.turns(part, first, cites=name.startswith("answer")))
    return [panes[name] for name in TITLES if name in panes]


@dataclass
class Writer:
    sources: Sequence[Source] = ()
    raw: bool = False
    budget: int = BUDGET
    steps: list[Step] = field(default_factory=list)
    tools: Definitions = field(default_factory=Definitions)
    gallery: Gallery = field(default_factory=Gallery)

    def turns(self, turns: Turns | None, first: int = 1, *, labelled: bool = False, cites: bool = True) -> SafeString:
        messages = messages_in(turns)
        labelled = labelled or len(messages) > 1 or any(each["role"] not in ("user", "assistant") for each in messages)
        shown = (
            self._turn(first + at, messages[at], results, labelled=labelled, cites=cites)
            for at, results in _with_results(messages)
        )
        return joined(shown) or EMPTY

    def source_list(self) -> SafeString:
        few = len(self.sources) == 1 or sum(len(each.text) for each in self.sources) <= SHORT_SOURCES
        return joined(self._source(place, each, is_open=few) for place, each in enumerate(self.sources, 1))

    def _source(self, place: int, source: Source, *, is_open: bool) -> SafeString:
        parts = [each for each in source.pieces if each.text.strip() or each.kind == "medium"]
        body, words = joined(self._piece(each, ()) for each in parts) or EMPTY, " ".join(each.text for each in parts)
        if len(self.sources) == 1 and source == Source("1", source.text):
            return format_html('<div class="turn source" data-place="1" data-id="1">{}</div>', body)
        return format_html(
            '<details class="turn source" data-place="{0}" data-id="{1}"{2}><summary><span class="cite">{1}</span>'
            '<span class="source-name"><b dir="auto">{3}</b><small>{4}</small><span class="preview">{5}</span></span>'
            "</summary>{6}</details>",
            *(place, source.id, " open" if is_open else "", source.title or f"Source {source.id}", source.url),
            *(_preview(words.removeprefix(source.title)), body),
        )

    def _turn(
        self, number: int, message: Message, results: Mapping[int, Message], *, labelled: bool, cites: bool
    ) -> SafeString:
        role, all_pieces = message["role"].lower(), list(pieces(message))
        calls = [each for each in all_pieces if each.kind == "call"]
        said = [each for each in all_pieces if each.kind != "call" and (each.text.strip() or each.kind == "medium")]
        kind = "system" if role in INSTRUCTORS else "user" if role in USERS else "reply"
        label = "System prompt" if role == "system" else message["role"].capitalize()
        label += f" · {message['name']}" if message.get("name") else ""
        spoken = [each.text or f"[{each.name}]" for each in said if each.kind != "reasoning"]
        html = []
        if kind == "system" and any(each.kind == "gap" for each in said):
            kind, label = "missing", "Incomplete"
        if is_result(message):
            html.append(self._step(Step(number, "call", label, ""), self._result(message)))
        elif said or not calls:
            sources = self.sources if cites and kind == "reply" else ()
            body = joined(self._piece(each, sources) for each in said) or EMPTY
            step = Step(number, kind, label if labelled else "", _preview(" ".join(spoken)))
            html.append(self._step(step if labelled else step._replace(kind="reply"), body))
        for place, call in enumerate(calls):
            result = results.get(place)
            arguments = self._data(call.text)
            outcome = self._result(result) if result else mark_safe('<p class="muted"><i>No result recorded</i></p>')
            body = format_html('<div class="sides"><div>{}</div><div>{}</div></div>', arguments, outcome)
            body = joined([body, self.tools.beside_call(call.name)])
            failed = result is not None and _failed(result)
            html.append(self._step(Step(number, "call", call.name, _preview(call.text), place + 1, failed), body))
        return joined(html)

    def _step(self, step: Step, body: SafeString) -> SafeString:
        self.steps.append(step)
        head = format_html('<span class="turn-number">{}</span><span class="speaker">{}</span>', step.turn, step.label)
        if step.kind == "system":
            fold = '<details><summary class="turn-role">{}<span class="preview">{}</span></summary>{}</details>'
            inner = format_html(fold, head, step.text, body)
        else:
            inner = format_html('<div class="turn-role">{}</div>{}', head, body) if step.label else body
        return format_html(
            '<div class="turn {}{}" data-turn="{}" data-call="{}" data-text="{}">{}</div>',
            *(step.kind, " failed" if step.failed else "", step.turn, step.call or ""),
            f"{step.label} {step.text}".strip() if step.kind == "call" else step.text,
            inner,
        )

    def _piece(self, piece: Piece, sources: Sequence[Source]) -> SafeString:
        if piece.kind == "medium":
            return self.gallery.show(piece, raw=self.raw)
        if piece.kind == "gap":
            return format_html('<p class="gap">{}</p>', piece.text)
        if piece.kind == "reasoning":
            return _folded("Reasoning", _preview(piece.text), self._text(piece.text))
        return self._text(piece.text, sources)

    def _result(self, message: Message) -> SafeString:
        words = [each for each in pieces(message) if each.kind != "medium"]
        media = joined(self._piece(each, ()) for each in pieces(message) if each.kind == "medium")  # Never folded.
        shown = (self._data(each.text) if each.kind == "text" else self._piece(each, ()) for each in words)
        text, body = plain([message]), joined(shown) or ("" if media else EMPTY)
        label = "Failed" if _failed(message) else "Result"
        if len(text) <= SHORT_RESULT:
            return format_html('<div class="result"><div class="caption">{}</div>{}{}</div>', label, body, media)
        folded = _folded(f"{label} · {_size(text)}", _preview(text), body)
        return format_html('<div class="result">{}{}</div>', folded, media)

    def _text(self, text: str, sources: Sequence[Source] = ()) -> SafeString:
        if not text.strip():
            return EMPTY
        return formatted(text, sources) if self._affords(text) else as_written(text)

    def _data(self, text: str) -> SafeString:
        if not text.strip():
            return EMPTY
        return laid_out(text) if self._affords(text) else as_written(text)

    def _affords(self, text: str) -> bool:
        if self.raw or len(text) > self.budget:
            return False
        self.budget -= len(text)
        return True


def _with_results(messages: Sequence[Message]) -> Iterator[tuple[int, dict[int, Message]]]:
    """Each message's place, with the results of its calls by theirs. A result that came later stays where it came."""
    taken: set[int] = set()
    for at, message in enumerate(messages):
        if at in taken:
            continue
        waiting = dict(enumerate(call.get("id") for call in message.get("tool_calls") or ()))
        results, later = {}, at + 1
        while waiting and later < len(messages) and is_result(messages[later]):
            answers = messages[later].get("tool_call_id")
            place = next((place for place, call_id in waiting.items() if answers in (None, call_id)), None)
            if place is not None:
                results[place] = messages[later]
                taken.add(later)
                del waiting[place]
            later += 1
        yield at, results


def _failed(result: Message) -> bool:
    return bool(result.get("is_error") or _ERROR.match(plain([result])))


def _folded(caption: str, preview: str, body: str) -> SafeString:
    fold = '<details><summary><span class="caption">{}</span><span class="preview">{}</span></summary>{}</details>'
    return format_html(fold, caption, preview, body)


def _preview(text: str) -> str:
    line = _MARKS.sub(" ", text[: 2 * PREVIEW]).strip()
    return line if len(line) <= PREVIEW else line[:PREVIEW] + "…"


def _size(text: str) -> str:
    data = as_data(text)
    count, unit = (len(data), "field" if isinstance(data, dict) else "item") if data else (len(text), "character")
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
