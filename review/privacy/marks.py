"""Redactions as the journal keeps them. It outlives the case, so it must not hold the text that was redacted."""

import hmac
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain

from judgegov.base.journal import ClearanceEntry, TextMark
from review.cases.content import texts_in
from review.cases.models import Case, CaseText
from review.privacy.findings import Dossier
from review.privacy.noted import entry_for


def _digests_for(case: Case) -> Callable[[str], str]:
    """The key is the digest of the case's text, which is erased with it. So a phone number can't be tried out."""
    return partial(_digest, CaseText.stored.values_list("digest", flat=True).get(case=case).encode())


def _digest(key: bytes, text: str) -> str:
    return hmac.digest(key, text.casefold().encode(), "sha256")[:16].hex()


def clearance_entry(case: Case, dossier: Dossier, at: datetime) -> ClearanceEntry:
    digest, decided = _digests_for(case), dict.fromkeys(dossier.false_alarms, "") | dossier.redactions
    marks = (TextMark(length=len(text), digest=digest(text), placeholder=mark) for text, mark in decided.items())
    media = frozenset(map(digest, dossier.cleared_media))
    return ClearanceEntry(cleared=entry_for(case), cleared_at=at, marks=frozenset(marks), media=media)


def marked_media(case: Case, entry: ClearanceEntry, digests: Iterable[str]) -> list[str]:
    digest = _digests_for(case)
    return [each for each in digests if digest(each) in entry.media]


def marked_texts(case: Case, dossier: Dossier, marks: Collection[TextMark], likely: Collection[str]) -> dict[str, str]:
    """The texts with their placeholders. Unless one is among the `likely`, every stretch of its length is tried."""
    digest, by_digest = _digests_for(case), {mark.digest: mark for mark in marks}
    found = {text: by_digest[digest(text)] for text in likely if digest(text) in by_digest}
    written = [text for part in dossier.parts.values() for _, text in texts_in(part)]
    for mark in set(marks) - set(found.values()):
        stretches = chain.from_iterable(_stretches(text, mark.length) for text in written)
        if text := next((each for each in stretches if digest(each) == mark.digest), None):
            found[text] = mark
    return {text: mark.placeholder for text, mark in found.items()}


def _stretches(text: str, length: int) -> Iterator[str]:
    return (text[start : start + length] for start in range(len(text) - length + 1))
