"""A case's text: its parts, and the one way to read and rewrite them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from review.cases.media.references import REFERENCE, SIGN, split_off
from review.cases.messages import MEDIA

Turns = str | list[Any]
Path = tuple[str | int, ...]
# Phone and card numbers often arrive as JSON numbers. Shorter ones are scores, counts and years.
SMALLEST_IDENTIFIER = 100_000
MAX_NESTING = 32
INSTRUCTORS, USERS = ("system", "developer"), ("user", "human", "customer")
ROLES = ("system", "developer", "user", "assistant", "tool")
CLAIM_VERDICTS = ("supported", "unsupported", "contradicted")
TITLES = {
    "input": "Input",
    "context": "Sources",
    "answer": "Answer",
    "answer_a": "Answer A",
    "answer_b": "Answer B",
    "reference": "Reference",
    "tools": "Tools",
}


class Source(NamedTuple):
    id: str
    text: str
    title: str = ""
    url: str = ""
    file: str = ""

    @property
    def pieces(self) -> list["Piece"]:
        return [*([Piece("medium", "", "file", address=self.file)] if self.file else []), *_with_files(self.text)]


class Piece(NamedTuple):
    """One thing in a message: text, reasoning, a medium or a gap (`text` describes it), or a call (its arguments)."""

    kind: str
    text: str
    name: str = ""
    call_id: str = ""
    address: str = ""  # Of a medium: the reference to a kept file, or else where its sender says that it is.


class Content(NamedTuple):
    """What is judged. Each field is a column of `CaseText`, and whatever reads all of a case's text reads `PARTS`."""

    input: Turns
    context: Turns | None
    answer_a: Turns
    answer_b: Turns | None = None
    reference: Turns | None = None
    tools: list[Any] | None = None
    is_conversation: bool = False

    @classmethod
    def of_conversation(cls, messages: list[Any], context: Turns | None, reference: Turns | None) -> Self:
        """The input runs up to the first reply to a user. All that follows is judged."""
        roles = [message["role"].lower() for message in messages]
        asked = next((at for at, role in enumerate(roles) if role in USERS), 0)
        replies = [at for at, role in enumerate(roles) if role not in (*INSTRUCTORS, *USERS)]
        start = next((at for at in replies if at >= asked), replies[0] if replies else len(roles))
        return cls(messages[:start], context, messages[start:], None, reference, is_conversation=True)

    @property
    def kind(self) -> str:
        return "pointwise" if self.answer_b is None else "pairwise"

    @property
    def answers(self) -> list[Turns]:
        return [answer for answer in (self.answer_a, self.answer_b) if answer is not None]

    @property
    def sources(self) -> list[Source]:
        return sources_in(self.context)

    @property
    def grounds(self) -> list[str]:
        """Sources and tool results. What one answer of a pair looked up is no source for the other."""
        shared = [self.input, *(self.answers if self.kind == "pointwise" else ())]
        results = [plain([each]) for turns in shared for each in messages_in(turns) if is_result(each)]
        return [plain(self.context), *results]

    @property
    def is_plain(self) -> bool:
        """Whether the input and the answers are texts, not messages."""
        return not (isinstance(self.input, list) or isinstance(self.answer_a, list) or isinstance(self.answer_b, list))

    @property
    def has_grounds(self) -> bool:
        return any(map(str.strip, [plain(self.context)] if self.is_plain else self.grounds)) or self._has_source_files

    @property
    def given(self) -> list[Any]:
        """All that the answer could know: its grounds, the input, and what users said later."""
        later = [each for each in messages_in(self.answer_a) if not is_reply(each)]
        return [self.input, self.context, later]

    @property
    def quotable(self) -> list[Any]:
        """Where evidence may come from: all but the reference."""
        return [self.input, self.context, *self.answers]

    @property
    def has_media(self) -> bool:
        return self._has("medium") or self._has_source_files or _holds("medium", [self.reference])

    @property
    def _has_source_files(self) -> bool:
        return isinstance(self.context, list) and any(
            isinstance(each, dict) and "file" in each for each in self.context
        )

    @property
    def has_gaps(self) -> bool:
        return self._has("gap")

    def _has(self, kind: str) -> bool:
        return not self.is_plain and _holds(kind, [self.input, *self.answers])

    @property
    def identity(self) -> tuple[Any, ...]:
        """What its digest is made of. Parts that came later count only when present, so that no digest changes."""
        return self[:6] if self.tools else self[:4] if self.reference is None else self[:5]

    def swapped(self) -> Self:
        return self if self.answer_b is None else self._replace(answer_a=self.answer_b, answer_b=self.answer_a)

    def parts(self) -> dict[str, Any]:
        """Those that it has, under the names that people and programs see: a single answer is `answer`."""
        names = _PARTS_OF_ONE_ANSWER if self.answer_b is None else PARTS
        return {name: part for name, part in zip(names, self, strict=False) if part is not None}

    def as_record(self) -> dict[str, Any]:
        """In the form in which it came."""
        parts = self.parts()
        return {"messages": parts.pop("input") + parts.pop("answer"), **parts} if self.is_conversation else parts


COLUMNS = Content._fields
PARTS = COLUMNS[:-1]
_PARTS_OF_ONE_ANSWER = tuple("answer" if name == "answer_a" else name for name in PARTS)


def _holds(kind: str, parts: Iterable[Turns | None]) -> bool:
    messages = (each for turns in parts if isinstance(turns, list) for each in turns)
    in_parts = (each for each in messages if isinstance(each.get("content"), list) or "audio" in each)
    return any(piece.kind == kind for message in in_parts for piece in pieces(message))


def sources_in(context: Turns | None) -> list[Source]:
    """One without an id goes by its place in the list, as a citation such as [2] would name it."""
    given = [context] if isinstance(context, str) else context or []
    return [
        Source(str(number), each) if isinstance(each, str) else Source(**{"id": str(number), "text": "", **each})
        for number, each in enumerate(given, 1)
    ]


def messages_in(turns: Turns | None, role: str = "assistant") -> list[Any]:
    return [{"role": role, "content": turns}] if isinstance(turns, str) else turns or []


def is_result(message: Mapping[str, Any]) -> bool:
    return message["role"].lower() in ("tool", "function")


def is_reply(message: Mapping[str, Any]) -> bool:
    """Senders have many names for the speaker who is judged: assistant, agent, model, bot."""
    return message["role"].lower() not in (*INSTRUCTORS, *USERS) and not is_result(message)


def pieces(message: Mapping[str, Any]) -> Iterator[Piece]:
    if thought := message.get("reasoning_content"):
        yield Piece("reasoning", thought)
    content = message.get("content")
    if isinstance(content, str):
        yield from _with_files(content)
    for part in content if isinstance(content, list) else ():
        kind = part["type"]
        if kind in MEDIA:
            yield attachment(kind, part[kind])
        else:
            yield from [Piece("gap", part[kind])] if kind == "gap" else _with_files(part[kind])
    if sound := message.get("audio"):
        yield attachment("input_audio", sound if isinstance(sound, dict) else {})
    if refusal := message.get("refusal"):
        yield Piece("text", refusal)
    for call in message.get("tool_calls") or ():
        yield Piece("call", call["function"]["arguments"], call["function"]["name"], call.get("id", ""))


def _with_files(text: str) -> Sequence[Piece]:
    if SIGN not in text:
        return (Piece("text", text),)
    words, references = split_off(text)
    media = [Piece("medium", "", "image" if "image/" in each else "file", address=each) for each in references]
    return [Piece("text", words), *media] if words else media


def attachment(kind: str, about: Mapping[str, Any]) -> Piece:
    """A part of one of the types in `MEDIA`."""
    label = str(about.get("filename") or about.get("url") or "")
    address = str(about.get("file_data") or about.get("data") or about.get("url") or "")
    return Piece("medium", "" if label.startswith("data:") else label[:300], MEDIA[kind], address=address)


def plain(value: Any) -> str:
    """Text, sources or messages, as one string."""
    if value is None or isinstance(value, str):
        return value or ""
    return "\n\n".join(text for each in value for text in _plain_texts(each))


def _plain_texts(item: Any) -> Iterable[str]:
    if isinstance(item, str):
        return [item]
    if "role" not in item:
        return filter(None, (item.get("title"), item.get("text")))
    return (f"{each.name} {each.text}" if each.kind == "call" else each.text for each in pieces(item))


def request_in(turns: Turns | None) -> str:
    """What was asked, for a list of cases: a system prompt is the same in all of them."""
    asked = [each for each in messages_in(turns, "user") if each["role"].lower() in USERS]
    return plain(asked or turns)


def quotes_found(quotes: Iterable[str], parts: Sequence[Any]) -> bool:
    """Whether every quote stands in one of the parts, apart from spacing and letter case."""
    texts = [fold(plain(part)) for part in parts]
    return all(quote and any(quote in text for text in texts) for quote in map(fold, quotes))


def fold(text: str) -> str:
    return " ".join(text.split()).casefold()


def as_data(text: str) -> Any:
    """The object or list that a tool's arguments or result spell in JSON, if reading it loses nothing. Else None."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        data = json.loads(text, object_pairs_hook=without_repeated_keys, parse_float=Spelling, parse_constant=Spelling)
    except (ValueError, RecursionError):
        return None
    level = [data]
    for _ in range(MAX_NESTING):
        if any(isinstance(each, str) and UNSTORABLE.search(each) for each in level):
            return None
        objects = [[*each, *each.values()] for each in level if isinstance(each, dict)]
        level = [item for each in (*objects, *level) if isinstance(each, list) for item in each]
        if not level:
            return data
    return None


class Spelling(float):
    """A number that reads as it was written: 12.50 is not shown as 12.5."""

    def __init__(self, written: str) -> None:
        self.written = written

    def __str__(self) -> str:
        return self.written


UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(document := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return document


# The record format's own words are no text: a redaction of "user" or "text" must leave a message a message.
_OWN_KEYS = frozenset(
    {"role", "content", "type", "text", "refusal", "reasoning_content", "audio", "is_error", *MEDIA}
    | {"tool_calls", "tool_call_id", "function", "name", "arguments", "id", "title", "url"}
    | {"gap", "description", "parameters"}
    | {"quote", "criterion", "source", "verdict", "passage", "turn", "call", "image", "page", "region"}
)
_OWN_VALUES = {"role": ROLES, "type": ("text", "refusal", "gap", "function", *MEDIA), "verdict": CLAIM_VERDICTS}
_ENCODED = re.compile(r"(data:[\w.+/-]+;base64,)?[A-Za-z0-9+/]*={0,2}")
_DIGEST = re.compile("[0-9a-f]{64}")
Visit = Callable[[Path, str], str]


def texts_in(value: Any, path: Path = ()) -> list[tuple[Path, str]]:
    """Every piece of text in a JSON value, with its place. Keys count too: data is sometimes keyed by an address."""
    found = []

    def note(place: Path, text: str) -> str:
        found.append((place, text))
        return text

    _walk(value, note, path)
    return found


def rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    """A copy of the value with `rewrite` applied to all that `texts_in` reads."""
    return _walk(value, lambda _, text: rewrite(text), (), rewrite)


def _walk(value: Any, visit: Visit, path: Path, whole: Callable[[str], str] = str) -> Any:
    if isinstance(value, str):
        return _visit_text(value, visit, path)
    if isinstance(value, list | tuple):
        return [_walk(item, visit, (*path, index), whole) for index, item in enumerate(value)]
    if isinstance(value, int) and value >= SMALLEST_IDENTIFIER:
        return value if (text := visit(path, str(value))) == str(value) else text
    if not isinstance(value, dict):
        return value
    copy, is_message = {}, isinstance(value.get("role"), str)
    for key, item in value.items():
        name = key if key in _OWN_KEYS else visit(path, key)
        place = path if is_message and key == "content" else (*path, key)
        holds_json = key == "arguments" or (key in ("content", "text") and (not is_message or is_result(value)))
        if not isinstance(item, str):
            copy[name] = _walk(item, visit, place, whole)
        elif item in _OWN_VALUES.get(key, ()) or _is_encoded_medium(place, item):
            copy[name] = item
        elif holds_json and (data := as_data(item)) is not None:
            # Read as data, since escapes hide text: "a\u0040b.com". A redaction may also span several values.
            after = _walk(data, visit, place, whole)
            written = item if after == data else json.dumps(after, ensure_ascii=False)
            copy[name] = _visit_text(written, lambda _, text: whole(text), place)
        else:
            copy[name] = _visit_text(item, visit, place)
    return copy


def _visit_text(text: str, visit: Visit, path: Path) -> str:
    """A reference to a file is no text: nothing is found in it, and no redaction may break it."""
    if SIGN not in text:
        return visit(path, text)
    visited, at = [], 0
    for found in REFERENCE.finditer(text):
        visited += [visit(path, text[at : found.start()]), found[0]]
        at = found.end()
    return "".join([*visited, visit(path, text[at:])])


def _is_encoded_medium(place: Path, text: str) -> bool:
    within = place[-2:] in (("input_audio", "data"), ("audio", "data"), ("file", "file_data"), ("image_url", "url"))
    return bool((within and _ENCODED.fullmatch(text)) or (place[-1:] == ("image",) and _DIGEST.fullmatch(text)))
