"""A case's text as plain strings, whichever shape it came in."""

from collections.abc import Iterable, Mapping
from typing import Any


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
