"""Finding personal data, secrets and a workspace's own patterns in JSON values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from review.cases.content import Path, texts_in
from review.cases.patterns import compiled
from review.privacy.detectors import Span, built_in_spans, has_suspect, name_spans

SHORTEST_FINDING = 2


class Finding(NamedTuple):
    path: Path
    kind: str
    text: str


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """The spans in order. Those that overlap become one, so that redaction leaves no part of either behind."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


@dataclass(frozen=True)
class Scanner:
    patterns: Mapping[str, str] = field(default_factory=dict)  # the workspace's own, by name
    name_model: str = ""

    def spans(self, text: str, key: str = "") -> list[Span]:
        if len(text) < SHORTEST_FINDING:
            return []
        spans = list(built_in_spans(text, key))
        for name, pattern in self.patterns.items():
            spans += (Span(hit.start(), hit.end(), name) for hit in compiled(pattern).finditer(text) if hit.group())
        if self.name_model:
            spans += name_spans(text, self.name_model)
        return without_overlaps(spans) if spans else spans

    def passes(self, texts: Iterable[str]) -> bool:
        """A quick look at several texts together. False means that each needs its own."""
        return not (self.patterns or self.name_model or has_suspect("\n".join(texts)))

    def findings(self, value: Any, at: Path = ()) -> list[Finding]:
        return [
            Finding(path, span.kind, text[span.start : span.end])
            for path, text in texts_in(value, at)
            for span in self.spans(text, str(path[-1]) if path else "")
        ]
