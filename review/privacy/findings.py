"""Everything written in or about a case, and which findings in it nobody has dealt with."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

import orjson
from django.apps import apps
from django.db.models import Func, QuerySet, TextField
from django.utils import timezone

from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.cases.content import PARTS, rewritten
from review.cases.media.references import Shelf
from review.cases.media.store import shelves_of
from review.cases.models import CaseText, Erasable, readable
from review.privacy.media import Medium, media_in
from review.privacy.models import Clearance
from review.privacy.scanner import Finding, Scanner

_JSON_FIELDS = (*PARTS, "metadata")
LABELS = {"id": "case__external_id", "domain": "case__domain", "release": "case__release"}
NOTE_FIELDS = ("reason", "evidence", "claims", "error", "text", "why")


# Redacted copies.
#
# A redaction maps a piece of text to its placeholder, and applies wherever that text occurs in a case. So one address
# reads `[EMAIL_1]` in the question, the source, the answer and a quotation of any of them, even one written later.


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


@cache
def erasable_models() -> list[Any]:
    return [model for model in apps.get_models() if issubclass(model, Erasable)]


@cache
def note_fields() -> dict[Any, list[str]]:
    """The tables that hold what people and judges wrote about cases, with the fields that hold it."""
    named = {model: [f.name for f in model._meta.fields if f.name in NOTE_FIELDS] for model in erasable_models()}
    return {model: names for model, names in named.items() if names}


@dataclass(slots=True)
class Dossier:
    """A readable case's text and the decisions on it. `notes` holds lists of values by the table that they are in."""

    text: dict[str, Any]
    labels: dict[str, str]
    notes: dict[str, list[Any]] = field(default_factory=dict)
    redactions: dict[str, str] = field(default_factory=dict)
    false_alarms: list[str] = field(default_factory=list)
    cleared_media: list[str] = field(default_factory=list)
    shelf: Shelf = field(default_factory=dict)

    @property
    def parts(self) -> dict[str, Any]:
        parts = {**self.text, **self.labels, **self.notes}
        if self.shelf:
            parts["documents"] = [
                text for each in self.shelf.values() for text in (each.properties, *each.pages) if text
            ]
        return parts

    @property
    def media(self) -> list[Medium]:
        return media_in(self.text, self.shelf)

    @property
    def unread_media(self) -> list[Medium]:
        return [each for each in self.media if not each.is_scanned and each.digest not in self.cleared_media]

    def open_findings(self, scanner: Scanner) -> list[Finding]:
        """What the scan still finds in the cleared copy."""
        parts = self.parts
        if not self.redactions and scanner.passes([value for value in parts.values() if isinstance(value, str)]):
            parts = {name: value for name, value in parts.items() if value and not isinstance(value, str)}
        if not parts:
            return []
        passed = {*self.false_alarms, *self.redactions.values()}
        return [
            finding
            for name, value in parts.items()
            for finding in scanner.findings(redacted(value, self.redactions), (name,))
            # A workspace's pattern may match inside a placeholder.
            if finding.text not in passed and not any(finding.text in each for each in self.redactions.values())
        ]


@composed_once
def _texts(case_ids: Iterable[int], now: datetime) -> QuerySet[Any]:
    """Each part comes twice: as plain text if it is that, which spares writing and reading JSON, or else as JSON."""
    plain = "CASE WHEN jsonb_typeof(%(expressions)s) = 'string' THEN %(expressions)s #>> '{}' END"
    other = "CASE WHEN jsonb_typeof(%(expressions)s) <> 'string' THEN %(expressions)s::text END"
    parts = [Func(name, template=form, output_field=TextField()) for form in (plain, other) for name in _JSON_FIELDS]
    found = CaseText.stored.filter(any_of("case_id", case_ids), readable(now, "case__"))
    return found.values_list("case_id", "is_conversation", *LABELS.values(), *parts, "case__has_media")


def load_dossiers(
    case_ids: Iterable[int], *, with_notes: Iterable[int] | None = None, at: datetime | None = None
) -> dict[int, Dossier]:
    """Those that are readable now, or `at` a time. Notes are loaded for `with_notes`, by default for all."""
    dossiers, plain_from = {}, 2 + len(LABELS)
    json_from = plain_from + len(_JSON_FIELDS)
    rows = _texts(case_ids, at or timezone.now())
    for row in rows:
        text = dict(zip(_JSON_FIELDS, row[plain_from:], strict=False), is_conversation=row[1])
        for name, written in zip(_JSON_FIELDS, row[json_from:], strict=False):
            if written:
                text[name] = orjson.loads(written)
        dossiers[row[0]] = Dossier(text, dict(zip(LABELS, row[2:], strict=False)))
    for case_id, shelf in shelves_of(row[0] for row in rows if row[-1]).items():
        dossiers[case_id].shelf = shelf
    for case_id, *decided in _clearances(dossiers):
        dossier = dossiers[case_id]
        dossier.redactions, dossier.false_alarms, dossier.cleared_media = decided
    if noted := dossiers.keys() if with_notes is None else dossiers.keys() & with_notes:
        for model in note_fields():
            for case_id, *values in _notes_in(model)(noted):
                dossiers[case_id].notes.setdefault(model._meta.verbose_name, []).extend(filter(None, values))
    return dossiers


@composed_once
def _clearances(case_ids: Iterable[int]) -> QuerySet[Any]:
    found = Clearance.stored.filter(any_of("case_id", case_ids))
    return found.values_list("case_id", "redactions", "false_alarms", "media")


@cache
def _notes_in(model: Any) -> Callable[[Iterable[int]], list[tuple[Any, ...]]]:
    notes = model.stored.order_by("pk").values_list("case_id", *note_fields()[model])
    return composed_once(lambda case_ids: notes.filter(any_of("case_id", case_ids)))
