"""Slices of traffic. A slice maps dimensions to values, and holds the cases that match them all."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

Dimension = Literal["domain", "impact", "hard_type", "length", "lineage", "release", "confidence"]
Slice = Mapping[str, str]
LENGTH_BANDS = ("short", "medium", "long")
# Failing slices are closed in this order, from the dimension that best names a cause to the broadest.
DIMENSIONS = {
    "domain": "Domain",
    "hard_type": "Hard type",
    "lineage": "Model family",
    "release": "Release",
    "length": "Length",
    "impact": "Impact",
    "confidence": "Confidence",
}
_NAMES = {
    "domain": "{}",
    "hard_type": "hard type {}",
    "lineage": "the {} family",
    "release": "release {}",
    "length": "{} length",
    "impact": "{} impact",
    "confidence": "confidence {} or more",
}
ABOVE_ALL_STEPS = 100
_UNSET = {"domain": "no domain", "hard_type": "no hard type", "lineage": "unknown family", "release": "no release"}
_VERDICTS = {"pass": "passes", "fail": "fails"}


def length_band(characters: int) -> str:
    return "short" if characters < 500 else "medium" if characters < 2000 else "long"


def step_name(ladder: int, percent: int) -> str:
    """As a slice's `step`: the safest so many percent by that ladder. On a case: the lowest step that holds it."""
    return f"{ladder}:{percent}"


def read_step(name: str) -> tuple[int, int]:
    ladder, _, percent = name.partition(":")
    return int(ladder), int(percent)


def steps_up_to(name: str) -> list[str]:
    ladder, percent = read_step(name)
    return [step_name(ladder, each) for each in range(5, percent + 1, 5)]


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
    release: str = ""
    steps: Sequence[str] = ()
    """One for each ladder that was active."""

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
            case "step":
                ladder, percent = read_step(value)
                return any(own == ladder and lowest <= percent for own, lowest in map(read_step, self.steps))
        return getattr(self, dimension) == value


def cases_of(slice_: Slice) -> dict[str, str]:
    """The slice whatever the judge's verdict."""
    return {dimension: value for dimension, value in slice_.items() if dimension != "verdict"}


def name_of(slice_: Slice) -> str:
    if "verdict" in slice_:
        return f"{_VERDICTS[slice_['verdict']]} in {name_of(cases_of(slice_))}"
    parts = [
        _NAMES[dimension].format(slice_[dimension]) if slice_[dimension] else _UNSET[dimension]
        for dimension in DIMENSIONS
        if dimension in slice_
    ]
    if "step" in slice_:
        parts.append(f"the safest {read_step(slice_['step'])[1]}%")
    return " + ".join(parts) or "all cases"
