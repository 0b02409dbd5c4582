"""What the scan looks for.

A cheap pattern picks out candidates and Presidio checks only those. Ordinary text therefore never loads Presidio,
and its recognisers, which give up silently on a time-out, never see more than a few hundred characters.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import re2
from django.core.exceptions import ImproperlyConfigured

EMAIL, PHONE, CARD, IBAN, IP, SSN, SECRET, NAME = "email", "phone", "card", "iban", "ip", "ssn", "secret", "name"

KIND_LABELS = {
    EMAIL: "Email address",
    PHONE: "Phone number",
    CARD: "Card number",
    IBAN: "IBAN",
    IP: "IP address",
    SSN: "US social security number",
    SECRET: "Secret",
    NAME: "Name",
}


class Span(NamedTuple):
    start: int
    end: int
    kind: str


_LETTERS = r"\w\x{C0}-\x{52F}"  # Latin, Greek and Cyrillic: in other scripts no space marks where an address ends
_CANDIDATES = {
    EMAIL: rf"[{_LETTERS}][{_LETTERS}.%+'-]*@[{_LETTERS}-]+(?:\.[{_LETTERS}-]+)+",
    IBAN: r"(?i)\b[a-z]{2}\d\d(?:[ -]?[a-z0-9]){11,30}",
    CARD: r"\d(?:[ -]?\d){12,}",
    SSN: r"\b\d{3}-\d\d-\d{4}\b",
    IP: r"\b(?:\d{1,3}\.){3}\d{1,3}\b|(?i:\b(?:[0-9a-f]{1,4}::?){2,7}[0-9a-f]{1,4}\b)",
    PHONE: r"[+(]{0,2}\d(?:[ .()/-]{0,2}\d){7,}",
}
_LONGEST_CANDIDATE = 400
_CANDIDATE_OVERLAP = 50

# Where a pattern has a group, the group is the secret and the rest says what it is.
_SECRETS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----|\z)",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,})",
    r"\b(?:sk-[\w-]*[A-Za-z0-9]{20}[\w-]*|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|AIza[\w-]{35})",
    r"\bxox[abeprs]-[A-Za-z0-9-]{10,}",
    r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"\bBearer ([\w.~+/-]*\d[\w.~+/-]{15,}=*)",
    r"://[^\s/:@]+:([^\s/@\[]{4,})@",
)
_SECRET_NAME = r"(?:password|passwd|passcode|secret|secret_access_key|api[_ -]?key|(?:access|auth)[_ -]?token)"
_NAMED_SECRET = (
    rf"""(?i){_SECRET_NAME}["']?(?: ?[:=] ?| is )["']?([^\s"'`,;()<>\[\]{{}}]{{5,}}[^\s"'`,;()<>\[\]{{}}.])"""
)
_SECRET_KEY = re.compile(rf"(?i){_SECRET_NAME}$")

_PHONE_WORDS = re.compile(r"(?i)phone|mobile|\b(?:tel|cell|call|fax|text|ring|reach|contact|whatsapp|msisdn)")
_PHONE_SHAPE = re.compile(r"[+(]|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}\b|0\d{1,4}[ ./-]\d")
_DATE = re.compile(r"\d\d?[./-]\d\d?[./-](?:19|20)\d\d\b|(?:19|20)\d\d[./-]\d\d?[./-]\d\d?\b|\(?(?:1\d|20)\d\d ?-")
_VERSION_WORDS = re.compile(r"(?i)(?:\bv|version|section|clause|release|§|\d\.) ?$")
_HEX_BEFORE, _HEX_AFTER = re.compile(r"(?i)(?:\b|\d)[0-9a-f]+-?\Z"), re.compile(r"(?i)-?[a-f]")
_UUID = re.compile(r"\d{8}-\d{4}-\d{4}|\d{4}-\d{12}")
_PRIVATE_DOMAINS = ("corp", "example", "internal", "lan", "local", "test")
# Typeset spaces and hyphens, and full-width forms, each mapped to one plain character so that offsets hold.
_PLAIN = {0xA0: " ", 0x2009: " ", 0x202F: " ", 0x2010: "-", 0x2011: "-", 0x2012: "-", 0x2013: "-"} | {
    code: chr(code - 0xFEE0) for code in (0xFF0B, 0xFF0D, 0xFF0E, *range(0xFF10, 0xFF1A), 0xFF20)
}
_TYPESET = re.compile(f"[{''.join(map(chr, _PLAIN))}]")


@cache
def _pattern(source: str) -> Any:
    return re2.compile(source)


@cache
def _suspects() -> tuple[Any, list[tuple[str, str]]]:
    """All patterns as one automaton, which says in a single pass which of them occur."""
    sources = [*_CANDIDATES.items(), *((SECRET, source) for source in (*_SECRETS, _NAMED_SECRET))]
    automaton = re2.Set.SearchSet()
    for _, source in sources:
        automaton.Add(source)
    automaton.Compile()
    return automaton, sources


@cache
def _recognisers() -> dict[str, Any]:
    import tldextract
    from presidio_analyzer import Pattern
    from presidio_analyzer import predefined_recognizers as presidio

    suffixes = tldextract.TLDExtract(cache_dir=None, suffix_list_urls=(), extra_suffixes=_PRIVATE_DOMAINS)

    class OfflineEmailRecognizer(presidio.EmailRecognizer):
        """Presidio's own would fetch the public suffix list from the web."""

        def validate_result(self, pattern_text: str) -> bool:
            return bool(suffixes(pattern_text).fqdn)

    newer_mastercard = Pattern("Mastercard 2-series", r"\b2[2-7]\d\d(?:[- ]?\d{4}){3}\b", 0.3)
    return {
        EMAIL: OfflineEmailRecognizer(),
        IBAN: presidio.IbanRecognizer(),
        CARD: presidio.CreditCardRecognizer([*presidio.CreditCardRecognizer.PATTERNS, newer_mastercard]),
        SSN: presidio.UsSsnRecognizer(),
        IP: presidio.IpRecognizer(),
        PHONE: presidio.PhoneRecognizer(),
    }


def _is_plausible(kind: str, candidate: str, before: str, after: str) -> bool:
    """Rules out what only looks personal: years, dates, timestamps, decimals, version numbers, hashes and UUIDs."""
    if kind in (PHONE, CARD, SSN) and (
        _HEX_BEFORE.search(before) or _HEX_AFTER.match(after) or _UUID.search(candidate)
    ):
        return False
    if kind == PHONE:
        return not _DATE.match(candidate) and bool(_PHONE_SHAPE.match(candidate) or _PHONE_WORDS.search(before))
    if kind == IP:
        return not candidate.startswith(("127.", "0.")) and not _VERSION_WORDS.search(before)
    if kind == EMAIL:
        return not re.search(r"://[^\s/:@]+:$", before)  # the password and host of a URL
    if kind == CARD:
        return not re.search(r"\d\.$", before)
    return True


def _confirmed(kind: str, candidate: str, offset: int) -> Iterator[Span]:
    recogniser = _recognisers()[kind]
    if kind == IBAN:
        candidate = candidate.upper()
    for at in range(0, max(len(candidate) - _CANDIDATE_OVERLAP, 1), _LONGEST_CANDIDATE - _CANDIDATE_OVERLAP):
        for hit in recogniser.analyze(candidate[at : at + _LONGEST_CANDIDATE], recogniser.supported_entities, None):
            yield Span(offset + at + hit.start, offset + at + hit.end, kind)


def _looks_chosen(value: str) -> bool:
    """Tells "password: hunter42" from "password: required" and "password = form.password"."""
    return any(character.isdigit() or character in "!#%&@" for character in value)


def built_in_spans(text: str, key: str = "") -> Iterator[Span]:
    """Personal data and secrets in the text. `key` names the field that holds it, which is a clue."""
    if text and _SECRET_KEY.search(key) and not text.startswith("["):
        yield Span(0, len(text), SECRET)
    if not text.isascii() and _TYPESET.search(text):
        text = text.translate(_PLAIN)
    automaton, sources = _suspects()
    for index in sorted(automaton.Match(text) or ()):
        kind, source = sources[index]
        for match in _pattern(source).finditer(text):
            start, end = match.span(match.re.groups)
            if kind == SECRET:
                if source != _NAMED_SECRET or _looks_chosen(text[start:end]):
                    yield Span(start, end, SECRET)
            elif _is_plausible(
                kind, text[start:end], text[max(start - 40, 0) : start] or f"{key} ", text[end : end + 2]
            ):
                yield from _confirmed(kind, text[start:end], start)


@cache
def _name_finder(model: str) -> Any:
    import spacy

    try:
        return spacy.load(model, enable=["ner"])
    except OSError as error:
        raise ImproperlyConfigured(f"JUDGEGOV_NAME_MODEL names no installed spaCy model: {model}") from error


def name_spans(text: str, model: str) -> Iterator[Span]:
    """People's names, by an installed spaCy model (a package name or a folder). Nothing is downloaded."""
    finder, step = _name_finder(model), 50_000
    for at in range(0, len(text), step - _CANDIDATE_OVERLAP):
        for entity in finder(text[at : at + step]).ents:
            if entity.label_ in ("PERSON", "PER"):
                yield Span(at + entity.start_char, at + entity.end_char, NAME)
