"""Redacted copies.

A redaction maps a piece of text to its placeholder, and applies wherever that text occurs in a case. So one address
reads `[EMAIL_1]` in the question, the source, the answer and a quotation of any of them, even one written later.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from review.cases.content import rewritten


def with_placeholders(redactions: Mapping[str, str], additions: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The redactions plus each new (kind, text). Placeholders already given never change."""
    extended = dict(redactions)
    by_spelling = {text.casefold(): placeholder for text, placeholder in extended.items()}
    for kind, text in additions:
        if text.casefold() not in by_spelling:
            label = re.sub(r"[\W_]+", "_", kind).strip("_").upper() or "REDACTED"
            taken, number = set(extended.values()), 1
            while f"[{label}_{number}]" in taken:
                number += 1
            by_spelling[text.casefold()] = f"[{label}_{number}]"
        extended[text] = by_spelling[text.casefold()]
    return extended


def _whole_word(text: str) -> str:
    # "Ann" must not take a bite out of "Annual". Scripts written without spaces have no such edge.
    before = "(?<![a-z])" if re.fullmatch("[A-Za-z]", text[0]) and len(text) < 8 else ""
    after = "(?![a-z])" if re.fullmatch("[A-Za-z]", text[-1]) and len(text) < 8 else ""
    return before + re.escape(text) + after


def occurrences(texts: Iterable[str]) -> re.Pattern[str]:
    """Matches any of the texts, in any case, the longest first. Group N is the Nth of `longest_first(texts)`."""
    return re.compile("|".join(f"({_whole_word(text)})" for text in longest_first(texts)) or "(?!)", re.IGNORECASE)


def longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=lambda text: (-len(text), text))


def redacted(value: Any, redactions: Mapping[str, str]) -> Any:
    """A copy of a JSON value with the redactions applied."""
    if not redactions:
        return value
    pattern, texts = occurrences(redactions), longest_first(redactions)
    return rewritten(value, lambda text: pattern.sub(lambda match: redactions[texts[(match.lastindex or 1) - 1]], text))
