"""A case's text: its parts, and the one way to read and rewrite them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

Turns = str | list[Any]
Path = tuple[str | int, ...]
# Phone and card numbers often arrive as JSON numbers. Shorter ones are scores, counts and years.
SMALLEST_IDENTIFIER = 100_000
ROLES = ("system", "developer", "user", "assistant", "tool")


class Content(NamedTuple):
    """What is judged. Each part is a column of `CaseText`, and whatever reads all of a case reads `PARTS`."""

    input: Turns
    context: Turns | None
    answer_a: Turns
    answer_b: Turns | None = None

    @property
    def kind(self) -> str:
        return "pointwise" if self.answer_b is None else "pairwise"

    @property
    def answers(self) -> list[Turns]:
        return [answer for answer in (self.answer_a, self.answer_b) if answer is not None]

    @property
    def sources(self) -> list[Any]:
        return [self.context] if isinstance(self.context, str) else self.context or []

    def swapped(self) -> Self:
        return self if self.answer_b is None else self._replace(answer_a=self.answer_b, answer_b=self.answer_a)

    def as_record(self) -> dict[str, Any]:
        """Under the names that people and programs see: a single answer is `answer`."""
        names = {"answer_a": "answer"} if self.answer_b is None else {}
        return {names.get(name, name): part for name, part in self._asdict().items() if part is not None}


PARTS = Content._fields
TITLES = {"input": "Input", "context": "Sources", "answer": "Answer", "answer_a": "Answer A", "answer_b": "Answer B"}


def plain(value: Any) -> str:
    """Text, a list of texts or a list of messages, as one string."""
    if value is None or isinstance(value, str):
        return value or ""
    return "\n\n".join(part if isinstance(part, str) else part["content"] for part in value)


def quotes_found(quotes: Iterable[Mapping[str, Any]], *parts: Any) -> bool:
    """Whether every quote stands in one of the parts, apart from spacing and letter case."""
    texts = [_fold(plain(part)) for part in parts]
    folded = (_fold(quote["quote"]) for quote in quotes)
    return all(quote and any(quote in text for text in texts) for quote in folded)


def _fold(text: str) -> str:
    return " ".join(text.split()).casefold()


def _is_long_number(value: Any) -> bool:
    return isinstance(value, int) and value >= SMALLEST_IDENTIFIER


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"role", "content"} and value["role"] in ROLES


def texts_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Every piece of text with its place. Keys count too: metadata is sometimes keyed by an address."""
    if isinstance(value, str):
        yield path, value
    elif _is_message(value):
        yield from texts_in(value["content"], path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path, key
            yield from texts_in(item, (*path, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from texts_in(item, (*path, index))
    elif _is_long_number(value):
        yield path, str(value)


def rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    """A copy of the value with `rewrite` applied to all that `texts_in` reads."""
    if isinstance(value, str):
        return rewrite(value)
    if _is_message(value):
        return {"role": value["role"], "content": rewritten(value["content"], rewrite)}
    if isinstance(value, dict):
        return {rewrite(key): rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rewritten(item, rewrite) for item in value]
    if _is_long_number(value) and (text := rewrite(str(value))) != str(value):
        return text
    return value
