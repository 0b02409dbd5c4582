"""An answer's sentences, and which claims of different authors are about the same words."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from review.cases.content import Content, fold, is_reply, messages_in, pieces
from review.cases.records import Claim

LONGEST_SENTENCE = 2_000
_LINE_MARK = re.compile(r"\s*(?:(?:[-+*•>]|#{1,6}|\d{1,3}[.)])\s+)*")
_CITATIONS = r"(?: ?\[{1,3}[^\[\]\s]{1,20}\]{1,3}(?:\([^\s()]{1,500}\))?){0,10}"
_END = re.compile(rf"[.!?][\"”’)*]{{0,3}}{_CITATIONS}(?=\s+[^\sa-z\[])|[。！？]")
_ABBREVIATION = re.compile(r"(?:\b(?:mrs?|ms|dr|st|no|vs|approx|inc|ltd|fig)|(?<![^\s.(])[a-z])\Z", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


class Sentence(NamedTuple):
    turn: int
    quote: str


def sentences_of(content: Content) -> list[Sentence]:
    """All that the judged speaker says in a single answer, as written, each sentence once."""
    found: dict[str, int] = {}
    for turn, message in enumerate(messages_in(content.answer_a), len(messages_in(content.input)) + 1):
        for piece in pieces(message) if is_reply(message) else ():
            for quote in split_sentences(piece.text) if piece.kind == "text" else ():
                found.setdefault(quote, turn)
    return [Sentence(turn, quote) for quote, turn in found.items()]


def split_sentences(text: str) -> Iterator[str]:
    for whole_line in text.splitlines():
        line = whole_line[mark.end() :] if (mark := _LINE_MARK.match(whole_line)) else whole_line
        ends = [each for each in _END.finditer(line) if not _is_abbreviated(line, each.start())]
        cuts = [0, *(each.end() for each in ends), len(line)]
        for start, end in pairwise(cuts):
            for at in range(start, end, LONGEST_SENTENCE):
                sentence = line[at : min(end, at + LONGEST_SENTENCE)].strip()
                if _WORD.search(sentence) and not sentence.startswith("```"):
                    yield sentence


def _is_abbreviated(line: str, stop: int) -> bool:
    return line[stop] == "." and bool(_ABBREVIATION.search(line, max(0, stop - 8), stop))


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


class Wording:
    """A quote, prepared once to be compared with many."""

    def __init__(self, quote: str) -> None:
        self.words = words_of(quote)
        self.line = f" {' '.join(self.words)} "
        self.runs = set(zip(self.words, self.words[1:], self.words[2:], strict=False))

    def is_same_claim(self, other: "Wording") -> bool:
        """A judge may quote a clause where a rater marked the sentence: most of the shorter is in the longer."""
        shorter, longer = (self, other) if len(self.words) <= len(other.words) else (other, self)
        if not shorter.runs:
            return bool(shorter.words) and shorter.line in longer.line
        return len(shorter.runs & longer.runs) >= 0.8 * len(shorter.runs)


def points_lost(reference: str, full: str, shortened: str) -> list[str]:
    """The reference's sentences that share a number, or a third of their longer words, with the full answer alone."""
    dropped, lost = set(words_of(full)) - set(words_of(shortened)), []
    for sentence in split_sentences(reference):
        telling = {word for word in words_of(sentence) if len(word) > 3 or not (word.isascii() and word.isalpha())}
        gone = telling & dropped
        if any(map(str.isdigit, gone)) or 3 * len(gone) >= len(telling) > 0:
            lost.append(sentence)
    return lost


class ClaimRow(NamedTuple):
    """One claim, and what each author made of it."""

    quote: str
    said: list[Claim | None]

    @property
    def is_faulted(self) -> bool:
        return any(each and each["verdict"] != "supported" for each in self.said)

    @property
    def differs(self) -> bool:
        return self.is_faulted and len({each and each["verdict"] for each in self.said}) > 1


def side_by_side(authors: Sequence[Sequence[Claim]]) -> list[ClaimRow]:
    """In the first author's order. Where an author has several claims in one row, a bad one speaks for them."""
    rows: dict[str, ClaimRow] = {}
    for column, claims in enumerate(authors):
        earlier = {quote: Wording(quote) for quote in rows}
        for claim in claims:
            quote = claim["quote"]
            if quote not in rows:
                own = Wording(quote)
                quote = next((each for each, wording in earlier.items() if own.is_same_claim(wording)), quote)
            said = rows.setdefault(quote, ClaimRow(quote, [None] * len(authors))).said
            if (before := said[column]) is None or before["verdict"] == "supported":
                said[column] = claim
    return list(rows.values())
