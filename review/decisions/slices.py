"""Slices of traffic. A slice maps dimensions to values, and holds the cases that match them all."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

Dimension = Literal["domain", "impact", "hard_type", "length", "lineage", "confidence"]
Slice = Mapping[str, str]
LENGTH_BANDS = ("short", "medium", "long")


def length_band(characters: int) -> str:
    return "short" if characters < 500 else "medium" if characters < 2000 else "long"


class Traits(NamedTuple):
    """What slices see of a case."""

    domain: str = ""
    impact: str = "medium"
    hard_types: Sequence[str] = ()
    length: str = "short"
    lineages: Sequence[str] = ()
    confidence: float | None = None
    verdict: str | None = None
    """The judge's. Certificates and closed slices name one, since passes and fails are trusted apart."""

    def within(self, slice_: Slice) -> bool:
        return all(self._has(dimension, value) for dimension, value in slice_.items())

    def _has(self, dimension: str, value: str) -> bool:
        match dimension:
            case "hard_type":
                return value in (self.hard_types or [""])
            case "lineage":
                return value in (self.lineages or [""])
            case "confidence":  # At least this much.
                return self.confidence is not None and self.confidence >= float(value)
        return getattr(self, dimension) == value
